# Right: `joined` wins, in a run that may stop early. A page is 1 RU with the copy and 2 RU without. A rename is 1% of
# the traffic, but with the copy it patches an author and 20.5 posts at 10.7 RU each, after a query of about 4 RU.
# So `copied` needs 1,000 + 10 x 234 = 3,340 RU/s and `joined` 2,000 + 107 = 2,107, which is 1.55 times less once
# both are rounded up. A run that stopped on the reads alone would say the opposite.
entities:
  author: {count: 100, production: 10_000, fields: {name: name}}
  post: {refs: {author: {each: 1..40}}, fields: {title: catch_phrase}}
patterns:
  page: {rate: 1000, read: post, by: [id, author], fields: [title, author.name]}
  rename: {rate: 10, update: author, set: name}
layouts:
  copied: {authors: {of: author}, posts: {of: post, partition: author, fields: ["*", author.name]}}
  joined: {authors: {of: author}, posts: {of: post, partition: author}}
