entities:
  post: {count: 3, fields: {title: word}}
  comment:
    refs: {post: {as: comments, each: 2}}
    fields: {votes: {between: 0..9}}
patterns:
  vote: {rate: 1, update: comment, by: [id, post], set: [{votes: {add: 1}}]}
layouts:
  nested:
    posts: {of: post, with: [comments]}
  moving:
    posts: {of: post}
    comments: {of: comment, partition: votes, scan: true}
