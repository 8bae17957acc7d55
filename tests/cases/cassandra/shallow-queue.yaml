# Right: ten days of `done` leave 0.01 x 864,000 = 8,640 tombstones in each of the two lanes, of which 95% lie before
# the oldest live chore. `peek` crosses them under `long_grace`, on two replicas at about 1 us each: 16 ms, against the
# 0.4 ms of `short_grace`, which has 36. A run on fresh tables shows no difference at all.
question: What do a slow queue's tombstones cost?
entities:
  lane: {count: 2, fields: {label: word}}
  chore:
    refs: {lane: {each: 400}}
    fields: {due: {between: 2026-03-01T00:00:00..2026-03-01T11:00:00}, body: {text: 100}}
patterns:
  peek: {rate: 50, read: chore, by: lane, order: due, limit: 5}
  push: {rate: 0.02, create: chore}
  done: {rate: 0.02, delete: chore, by: [id, lane, due]}
layouts:
  long_grace:
    lanes: &lanes {of: lane}
    chores: &chores {of: chore, partition: lane, order: due}
  short_grace:
    lanes: *lanes
    chores: {<<: *chores, gc_grace_seconds: 3600}
