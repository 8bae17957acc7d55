# Right: `status` has three values, but they are not thirds. `done` holds 9,890,000 of the 10,000,000 jobs and is far
# too large a partition, while the read of `failed` returns 10,000. Only a tenth of the jobs have a worker, so
# `by_worker` has 1,000,000 rows, 100 for each worker, and no partition for "none". Nine in ten new jobs skip it.
question: Are a skewed value and a missing parent counted as they are?
entities:
  worker: {count: 10, production: 10_000}
  job:
    count: 1000
    production: 10_000_000
    refs:
      worker: {optional: 0.9}
    fields:
      status: {one_of: {done: 98.9, running: 1, failed: 0.1}}
      payload: {text: 200}
patterns:
  failed: {rate: 0.01, read: job, by: [], where: {status: failed}}
  own: {rate: 10, read: job, by: worker}
  submit: {rate: 0.001, create: job}
layouts:
  only:
    workers: {of: worker}
    by_status: {of: job, partition: status}
    by_worker: {of: job, partition: worker}
