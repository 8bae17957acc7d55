# No key ever changes, but Cassandra cannot add to a number in a copy: it stores the one that it read, plus one.
# Right: each row of `safe` has all of its post's votes. `unsafe` loses some, and both explain and the audit say so.
entities:
  post: {count: 2, fields: {votes: {between: 0..0}, tags: {set: word, size: 1..3}}}
patterns:
  vote: {rate: 1, update: post, set: {votes: {add: 1}}}
layouts:
  safe:
    posts: {of: post}
    by_tag: {of: post, partition: tags, increments: column}
  unsafe:
    posts: {of: post}
    by_tag: {of: post, partition: tags, increments: column, races: unsafe}
