question: Should each reading be an item, be packed into hourly bins, or be summed up as it arrives?

# An item each is the cheapest to write, and the dearest to chart. See where that turns with
#   nosql-harness sweep readings --vary chart.rate=0.1,10,1000

entities:
  sensor:
    count: 6
    production: 6000
    fields:
      place: city
  reading:
    key: [sensor, at]
    refs:
      sensor: {each: {run: 1500, production: 43_200}}
    fields:
      at: {sequence: 2026-07-01T00:00:00, every: 1m}
      millidegrees: {between: -20_000..45_000}

patterns:
  measure: {rate: 100, create: reading}
  latest: {rate: 50, read: reading, by: sensor, order: -at, limit: 1}
  last_hour: {rate: 10, read: reading, by: sensor, range: {at: {last: 1h}}, order: -at}
  chart:
    rate: 10
    read: reading
    by: sensor
    range: {at: {last: 1d, align: hour}}
    group: {hour: {bucket: at, every: hour}}
    totals: {mean: {avg: millidegrees}}

layouts:
  items:
    sensors: &sensors {of: sensor}
    readings: &readings
      of: reading
      partition: sensor
      order: -at
      index: []
      ttl: 30d
      compaction: {time_window: 1d}
  bins:
    sensors: *sensors
    readings: {<<: *readings, bin: hour}
  roll_ups:
    sensors: *sensors
    readings: *readings
    hours:
      of: reading
      partition: sensor
      order: -at
      bin: hour
      totals: {n: count, total: {sum: millidegrees}}
