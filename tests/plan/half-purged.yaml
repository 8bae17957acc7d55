# A purge lists a post's comments in one collection, and reads the key of a copy in another, while one is being deleted.
# Right: the purge does not fail, and no comment is left.
entities:
  post: {count: 1, production: 10_000_000, fields: {title: word}}
  comment:
    refs: {post: {to: post, each: 3}}
    fields: {topic: word, level: {one_of: [1]}}
patterns:
  remove: {rate: 1, delete: comment, by: [post, id]}
  purge: {rate: 1, delete: comment, by: post, where: {level: 1}}
layouts:
  only:
    posts: {of: post}
    comments: {of: comment, partition: post, fields: [level]}
    copies: {of: comment, fields: [topic]}
    by_topic: {of: comment, partition: topic, fields: [], physical_partitions: 50}
