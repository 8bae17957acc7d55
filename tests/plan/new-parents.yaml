# Posts are nested in their authors, and change hands while other writers change them.
# Right: however writers race or stall, each post is in the list of one author, as its last writer left it.
entities:
  author: {count: 3, fields: {name: name}}
  post:
    count: 6
    refs: {author: {to: author}}
    fields: {title: catch_phrase, votes: {between: 0..0}}
patterns:
  hand_over: {rate: 1, update: post, set: author}
  retitle: {rate: 1, update: post, set: title}
  vote: {rate: 1, update: post, set: {votes: {add: 1}}}
layouts:
  copied:
    authors: {of: author, with: posts}
    posts: {of: post}
  embedded:
    authors: {of: author, with: posts, scan: true}
