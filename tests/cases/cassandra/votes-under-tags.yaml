# Cassandra. Each of 20,000 votes a second goes to a post's two rows under its tags, and none may be lost.
# `counted`: a read and two increments, 353 + 2 x 410 = 1,173 µs. That is 23.5 cores, at 2.64 a node: 9 nodes.
# `ranked` is ordered by the votes, so it cannot use counters. It takes a read, a condition, two deletes, two inserts
# and a recheck. Each delete shares a batch with its insert: 353 + 1,248 + 2 x 375 + 353 = 2,704 µs, and so 21 nodes.
entities:
  post:
    count: 200
    production: 1_000_000
    fields: {title: word, votes: {between: 0..0}, tags: {set: {faker: uuid4, distinct: 100_000}, size: 2}}
patterns:
  vote: {rate: 20_000, update: post, set: {votes: {add: 1}}}
layouts:
  counted:
    posts: {of: post}
    by_tag: {of: post, partition: tags, fields: [votes]}
  ranked:
    posts: {of: post}
    by_tag: {of: post, partition: tags, order: -votes, fields: []}
