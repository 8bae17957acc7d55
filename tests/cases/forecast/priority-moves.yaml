# Cassandra. A board sorted by a priority that keeps changing. In ten days of grace 34.56 million moves fall on
# 100,000 x 999 other keys, and leave 99.9 million x (1 - e^-0.346) = 29.2 million tombstones: 292 for each live row.
# Right: under `sorted`, `top` crosses 20 x 292 = 5,840 and `whole` 500 x 292 = 146,000, which disqualifies it.
# `unsorted` moves nothing, and wins.
entities:
  team: {count: 5, production: 200, fields: {name: word}}
  ticket:
    refs: {team: {each: {run: 50, production: 500}}}
    fields: {priority: {between: 1..1000}}
patterns:
  top: {rate: 50, read: ticket, by: team, order: -priority, limit: 20}
  whole: {rate: 1, read: ticket, by: team}
  reprioritize: {rate: 40, update: ticket, by: [id, team], set: [priority]}
layouts:
  sorted: {teams: &t {of: team}, tickets: {of: ticket, partition: team, order: -priority}}
  unsorted: {teams: *t, tickets: {of: ticket, partition: team}}
