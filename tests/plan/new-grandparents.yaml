# Comments are nested in posts, which are nested in their authors and change hands.
# Right: however writers race or stall, no comment is lost or doubled, each keeps all of its likes,
# and only one writer hides it.
entities:
  author: {count: 3, fields: {name: name}}
  post:
    count: 6
    refs: {author: {to: author}}
    fields: {title: catch_phrase, replies: {count: comments}}
  comment:
    count: 12
    refs: {post: {to: post}}
    fields: {text: word, likes: {between: 0..0}, state: {one_of: [shown]}}
patterns:
  hand_over: {rate: 1, update: post, set: author}
  retitle: {rate: 1, update: post, set: title}
  like: {rate: 1, update: comment, set: {likes: {add: 1}}}
  hide: {rate: 1, update: comment, if: {state: shown}, set: {state: hidden}}
  reply: {rate: 1, create: comment}
layouts:
  embedded:
    authors: {of: author, with: {posts: {fields: [title, replies], with: comments}}, scan: true}
  copied:
    authors: {of: author, with: {posts: {with: comments}}}
    posts: {of: post}
    comments: {of: comment, scan: true}
  counted:
    authors: {of: author, with: {posts: {fields: [title, replies]}}}
    posts: {of: post, fields: ["*", replies]}
    comments: {of: comment, scan: true}
