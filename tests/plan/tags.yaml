# Posts are copied under each of their tags, and under their editor if they have one. There are few editors,
# so a post is often assigned to the one that it has.
# Right: when writers race and none stalls, a post has a row for each tag that it ends with and for no other, each row has
# the post's last title and all of its votes, and every vote is counted.
entities:
  author: {count: 2, fields: {name: name}}
  post:
    refs: {author: {to: author, each: 2}}
    fields:
      title: catch_phrase
      votes: {between: 0..0}
      tags: {set: word, size: 1..3}
      editor: {between: 1..2, optional: 0.2}
patterns:
  retag: {rate: 1, update: post, set: tags}
  retitle: {rate: 1, update: post, set: title}
  assign: {rate: 1, update: post, set: editor}
  vote: {rate: 1, update: post, set: {votes: {add: 1}}}
layouts:
  fanned:
    authors: {of: author}
    posts: {of: post}
    by_tag: {of: post, partition: tags, increments: column}
    by_editor: {of: post, partition: editor, increments: column}
  nested:
    authors: {of: author, with: posts, scan: true}
    by_tag: {of: post, partition: tags, increments: column}
