# A hot key, two regions and a day's profile at once. The rates are the day's mean, so the eight busy hours have 2.5
# times as much and the others 0.25. Each region takes half of the reads: 600 a second of `settings`, which is one item,
# and 6,000 of the documents, at 1 RU each.
#
# Right: the documents need 15,000 RU/s in a busy hour, and 6,000 on average. In `imported` the one item needs 1,500 on
# one of 20 physical partitions, so its container needs 30,000: $5,256 a month in all if manual. Dynamic autoscale holds
# each partition at 150 or more, and so bills 4,400 in a busy hour and 3,000 in a quiet one: $1,659 in all. In `fresh`
# the item's container has a maximum of 2,000 and idles at 200, which is 633 on average: $1,162 in all.
deployment:
  regions: 2
  profile: [1, 1, 1, 1, 1, 1, 1, 1, 1, 10, 10, 10, 10, 10, 10, 10, 10, 1, 1, 1, 1, 1, 1, 1]
entities:
  document: {count: 100, production: 1_000_000, fields: {title: name}}
  settings: {count: 1, production: 1, fields: {theme: word}}
patterns:
  open: {rate: 12000, read: document}
  start: {rate: 1200, read: settings}
layouts:
  imported: {documents: {of: document}, settings: {of: settings, physical_partitions: 20}}
  fresh: {documents: {of: document}, settings: {of: settings}}
