# `requeue` moves a job's row in `by_queue`, so that is the best place for its condition. `retry` moves nothing.
# Right: both test `tries` in the same collection, and it ends as the number of their operations.
entities:
  job: {count: 2, fields: {queue: {between: 1..9}, tries: {between: 0..0}}}
patterns:
  requeue: {rate: 1, update: job, set: {queue: {formula: queue + 1}, tries: {formula: tries + 1}}}
  retry: {rate: 1, update: job, set: {tries: {formula: tries + 1}}}
layouts:
  copied:
    jobs: {of: job}
    by_queue: {of: job, partition: queue}
