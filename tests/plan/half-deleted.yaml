# An update lists a post's comments in one collection, and rewrites each in another, while one is being deleted.
# Right: the update does not fail, and the two comments that are left are hidden in both.
entities:
  post: {count: 1, fields: {title: word}}
  comment:
    refs: {post: {to: post, each: 3}}
    fields: {state: {one_of: [shown]}, level: {one_of: [1]}, text: sentence}
patterns:
  remove: {rate: 1, delete: comment, by: [post, id]}
  hide_all: {rate: 1, update: comment, by: post, where: {level: 1}, set: {state: hidden}}
layouts:
  only:
    posts: {of: post}
    comments: {of: comment, partition: post}
    copies: {of: comment, fields: [state, text], write: replace}
