# Every kind of change to a record whose copies are made from what the writer read.
# Right: whichever writer stalls after its condition, and whichever overtakes it, all copies end as the post does.
entities:
  author: {count: 3, fields: {name: name}}
  editor: {count: 2, fields: {name: name}}
  post:
    count: 10
    refs: {author: {to: author}, editor: {to: editor, optional: 0.2}}
    fields:
      title: catch_phrase
      votes: {between: 0..9}
      score: {formula: votes * 2}
      tags: {set: {one_of: [a, b, c, d]}, size: 1..3}
patterns:
  retag: {rate: 1, update: post, set: tags}
  retitle: {rate: 1, update: post, set: title}
  vote: {rate: 1, update: post, set: {votes: {add: 1}}}
  boost: {rate: 1, update: post, set: {votes: {formula: votes + 7}}}
  hand_over: {rate: 1, update: post, set: author}
  assign: {rate: 1, update: post, set: editor}
  unassign: {rate: 1, update: post, set: {editor: null}}
  remove: {rate: 1, delete: post}
layouts:
  fanned:
    authors: {of: author}
    editors: {of: editor}
    posts: {of: post}
    by_tag: {of: post, partition: tags, fields: ["*", author.name]}
    by_editor: {of: post, partition: editor, fields: ["*", author.name, editor.name]}
    scores: {of: post, fields: [votes, score]}
  nested:
    authors: {of: author, with: posts, scan: true}
    editors: {of: editor}
    by_tag: {of: post, partition: tags, fields: ["*", author.name]}
  moving:
    authors: {of: author}
    editors: {of: editor}
    posts: {of: post, partition: votes, scan: true}
    by_tag: {of: post, partition: tags, fields: ["*", editor.name]}
