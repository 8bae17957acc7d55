# Right: disks set the nodes, and not the 200 requests a second. A row stores 8 + 200 + 8 = 216 bytes, so 20 billion are
# 4,023 GB. `plain` is 0.7 of that, three times over, on disks of 1,746 GB that size-tiered compaction may fill to 55%:
# 8.8, so 9 nodes. `packed` is 0.5 of it at 70%: 4.94, so 5 nodes, and it wins though each read takes it more CPU.
# `twice` holds every row again: 17.6, so 18 nodes. Ranking by latency or by CPU alone picks `plain`.
question: How should three years of audit lines be kept?
entities:
  service: {count: 10, production: 200000, key: id, fields: {id: {between: 1..200000}}}
  line:
    key: [service, at]
    refs: {service: {each: {run: 100, production: 100000}}}
    fields:
      at: {sequence: 2024-01-01T00:00:00, every: 15m}
      body: {text: 200}
patterns:
  latest: {rate: 200, read: line, by: service, order: -at, limit: 5}
layouts:
  plain:
    services: &services {of: service}
    lines: &lines {of: line, partition: service, order: -at}
  packed:
    services: *services
    lines: {<<: *lines, compression: zstd, compaction: leveled}
  twice:
    services: *services
    lines: *lines
    oldest_first: {of: line, partition: service, order: at}
