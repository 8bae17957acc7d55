# Right: `finish` is a whole write in production, though the run has no booked visit to finish, and says so. `reopen`
# is refused half of the time, as stated, and those refusals are paid for.
question: What does a write cost whose condition the run's records do not meet?
entities:
  visit:
    count: 200
    production: 10_000_000
    fields:
      state: {one_of: {booked: 0.001, done: 100}}
      kind: {one_of: [first, further]}
      note: word
patterns:
  finish: {rate: 1, update: visit, set: {state: done}, if: {state: booked}}
  reopen: {rate: 1, update: visit, set: note, if: {kind: first}, misses: 0.5}
layouts:
  only:
    visits: {of: visit}
