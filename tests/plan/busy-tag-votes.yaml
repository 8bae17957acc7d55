# Each post gets 250 votes a second, and has a row under each of its tags. No condition could keep up with that.
# Right: on Cassandra the votes are counters beside those rows too, so none is lost and no write has a condition.
entities:
  post: {count: 2, fields: {title: word, votes: {between: 0..0}, tags: {set: word, size: 1..3}}}
patterns:
  vote: {rate: 500, update: post, set: {votes: {add: 1}}}
  publish: {rate: 0.000001, create: post}
  tagged: {rate: 50, read: post, by: tags, fields: [title, votes]}
layouts:
  fanned:
    posts: {of: post}
    by_tag: {of: post, partition: tags}
