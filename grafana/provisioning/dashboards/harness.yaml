apiVersion: 1

providers:
  - name: nosql-harness
    type: file
    folder: nosql-harness
    allowUiUpdates: false
    options:
      path: /etc/grafana/dashboards
