# prometheus.yml for Docker Desktop, whose containers know the host by this name.
global:
  scrape_interval: 2s

scrape_configs:
  - job_name: nosql-harness
    static_configs:
      - targets: ["host.docker.internal:9646"]
