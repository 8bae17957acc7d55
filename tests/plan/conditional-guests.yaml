# A tip makes all writes of comments conditional on Cassandra. A new comment shares its batch with its post's update.
# Right: if that batch times out, the operation fails at once. Had it been applied, a second try would be refused.
entities:
  post: {count: 9, fields: {last: word}}
  comment: {refs: {post: {each: 3}}, fields: {text: word, tip: {between: 0.00..0.00}}}
patterns:
  say: {rate: 1, create: comment, then: {update: post, set: {last: $text}}}
  tip: {rate: 1, update: comment, by: [id, post], set: {tip: {add: 1}}}
layouts:
  shared:
    posts: {of: post}
    comments: {of: comment, partition: post, in: posts}
