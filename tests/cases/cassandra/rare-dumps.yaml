# Right: 13 nodes, whatever a run weighs. One event in 1,000 has a dump of 500 KB, so a row averages 116 + 512 = 628 bytes.
# Ten billion of them, compressed to 0.7 and stored three times, take 12 TB, and a node holds 55% of 1,746 GB.
# A run has 4,000 events, and so 4 dumps give or take 2. Scaled by its SSTables, the answer would be anything from 3 to 25.
entities:
  device: {count: 200, production: 1000000, fields: {name: word}}
  event:
    refs: {device: {each: {run: 20, production: 10000}}}
    key: [device, at]
    fields:
      at: {sequence: 2024-01-01T00:00:00, every: 1h}
      line: {text: 100}
      dump: {text: 500KB, optional: 0.999}
patterns:
  tail: {rate: 2000, read: event, by: device, order: -at, limit: 10, fields: [at, line]}
  log: {rate: 300, create: event}
layouts:
  together: {devices: {of: device}, events: {of: event, partition: device, order: -at}}
