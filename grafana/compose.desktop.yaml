# For Docker Desktop, where the "host" network is that of a virtual machine:
#   docker compose -f compose.yaml -f compose.desktop.yaml up -d
# Each server listens on its container's own network, and is published on loopback only.
services:
  prometheus:
    network_mode: !reset null
    ports: ["127.0.0.1:9090:9090"]
    command:
      - --config.file=/etc/prometheus/prometheus.yml
      - --storage.tsdb.path=/prometheus
    volumes:
      - ./prometheus.desktop.yml:/etc/prometheus/prometheus.yml:ro

  grafana:
    network_mode: !reset null
    ports: ["127.0.0.1:3000:3000"]
    environment:
      PROMETHEUS_URL: http://prometheus:9090
      GF_SERVER_HTTP_ADDR: 0.0.0.0
