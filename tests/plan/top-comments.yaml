# A post shows its three best comments, so a vote or a delete fills that list anew.
# Right: whichever writer overtakes another, the list ends as the top three of `comments`, with their values.
entities:
  post: {count: 20, fields: {title: catch_phrase}}
  comment:
    refs: {post: {to: post, each: 6}}
    fields: {text: sentence, votes: {between: 0..3}}
patterns:
  vote: {rate: 1, update: comment, by: [post, id], set: {votes: {add: 1}}}
  edit: {rate: 1, update: comment, by: [post, id], set: text}
  remove: {rate: 1, delete: comment, by: [post, id]}
layouts:
  inline:
    posts: {of: post, with: {comments: {order: -votes, limit: 3}}}
    comments: {of: comment, partition: post}
  deferred:
    titles: {of: post}
    posts: {of: post, with: {comments: {order: -votes, limit: 3}}, upkeep: deferred}
    comments: {of: comment, partition: post}
