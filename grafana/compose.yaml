# Prometheus and Grafana for `nosql-harness compare --metrics-port 9646`. Open http://127.0.0.1:3000.
# Both use the host's network, since a bridged container cannot reach the host's loopback.
# On Docker Desktop, add compose.desktop.yaml.
name: nosql-harness

services:
  prometheus:
    image: prom/prometheus:v3.5.0
    network_mode: host
    command:
      - --config.file=/etc/prometheus/prometheus.yml
      - --storage.tsdb.path=/prometheus
      - --web.listen-address=127.0.0.1:9090
    volumes:
      - ./prometheus.yml:/etc/prometheus/prometheus.yml:ro
      - prometheus:/prometheus

  grafana:
    image: grafana/grafana:12.3.1
    network_mode: host
    depends_on: [prometheus]
    environment:
      PROMETHEUS_URL: http://127.0.0.1:9090
      GF_SERVER_HTTP_ADDR: 127.0.0.1
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/dashboards/layouts.json
      # Anyone on this host may look, and there is no account with a well-known password.
      GF_AUTH_ANONYMOUS_ENABLED: "true"
      GF_AUTH_ANONYMOUS_ORG_ROLE: Viewer
      GF_AUTH_DISABLE_LOGIN_FORM: "true"
      GF_SECURITY_DISABLE_INITIAL_ADMIN_CREATION: "true"
      GF_ANALYTICS_REPORTING_ENABLED: "false"
    volumes:
      - ./provisioning:/etc/grafana/provisioning:ro
      - ./dashboards:/etc/grafana/dashboards:ro

  cassandra:  # --target cassandra://127.0.0.1:9042
    profiles: [cassandra]
    image: cassandra:5.0
    ports: ["127.0.0.1:9042:9042"]
    environment:
      CASSANDRA_BROADCAST_RPC_ADDRESS: 127.0.0.1
      MAX_HEAP_SIZE: 2G
      HEAP_NEWSIZE: 400M
    # Layouts may use materialized views, which the image has no variable for.
    entrypoint:
      - sh
      - -c
      - |
        sed -i '/^materialized_views_enabled:/s/false/true/' /etc/cassandra/cassandra.yaml
        exec docker-entrypoint.sh cassandra -f

  cosmos:  # --target http://127.0.0.1:8081
    profiles: [cosmos]
    image: mcr.microsoft.com/cosmosdb/linux/azure-cosmos-emulator:vnext-latest
    ports: ["127.0.0.1:8081:8081"]

volumes:
  prometheus:
