# A nested record changes parents under an `if`, and a row keyed by that parent moves with it.
# Right: no write fails, and each post ends in one list, that of the author whom its other rows name.
entities:
  author: {count: 3, fields: {name: name}}
  post:
    count: 4
    refs: {author: {to: author}}
    fields: {title: catch_phrase, state: {one_of: [open]}, level: {between: 1..3}}
patterns:
  hand_over: {rate: 1, update: post, set: author}
  hand_over_open: {rate: 1, update: post, set: author, if: {state: open}}
  retitle_open: {rate: 1, update: post, set: title, if: {state: open}}
  retitle_low: {rate: 1, update: post, set: title, if: {level: 1..4}}
layouts:
  whole:
    authors: {of: author, with: posts}
    posts: {of: post}
    by_author: {of: post, partition: author, fields: [level]}
  # The list lacks `state`, so only `posts` can test that.
  partial:
    authors: {of: author, with: {posts: {fields: [title, level]}}}
    posts: {of: post}
    by_author: {of: post, partition: author, fields: [level]}
