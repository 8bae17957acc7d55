global:
  # Under the five seconds for which the endpoint outlives a run. Keep Grafana's timeInterval the same.
  scrape_interval: 2s

scrape_configs:
  - job_name: nosql-harness
    static_configs:
      - targets: ["127.0.0.1:9646"]
