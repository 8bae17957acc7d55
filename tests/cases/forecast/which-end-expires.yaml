# Cassandra. Each sensor reports once a minute, with two values, and its rows expire after 30 days. Ten days of them
# are 14,400 rows and 28,800 dead cells, all older than the 43,200 live rows.
# Right: `newest` and `hour` cross none. `oldest` crosses 28,800 in `flat`, and in `daily` no more than a day's: 2,880.
# A partition of `flat` stays at 43,200 rows, though a year of readings is declared.
entities:
  sensor: {count: 5, production: 600, fields: {name: word}}
  reading:
    key: [sensor, at]
    growth: 1440
    refs: {sensor: {each: {run: 200, production: 525600}}}
    fields:
      at: {sequence: 2026-01-01T00:00:00, every: 1m}
      heat: {between: 0..99}
      damp: {between: 0..99}
patterns:
  newest: {rate: 100, read: reading, by: sensor, order: -at, limit: 60}
  hour: {rate: 10, read: reading, by: sensor, range: {at: 1h}}
  oldest: {rate: 0.1, read: reading, by: sensor, order: at, limit: 1}
  report: {rate: 10, create: reading}
layouts:
  flat:
    sensors: &s {of: sensor}
    readings: {of: reading, partition: sensor, order: -at, ttl: 30d}
  daily:
    sensors: *s
    readings: {of: reading, partition: [sensor, {bucket: at, every: 1d}], order: -at, ttl: 30d}
