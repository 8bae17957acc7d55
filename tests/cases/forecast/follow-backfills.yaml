# Right: with 200 followers each, a post is 201 writes after 1 read, and there are 200 times as many timeline rows as
# posts. A follow is not one cheap write either: it copies the author's 50 posts. Merged on reading, a timeline is
# 1 + 200 queries.
question: What else does a fan-out on write pay for?
entities:
  user: {count: 30, production: 100_000}
  follow:
    key: [author, reader]
    refs:
      author: {to: user, as: followers, each: {run: 4, production: 200}}
      reader: {to: user, as: following}
  post:
    refs:
      author: {to: user, as: posts, each: {run: 3, production: 50}}
    fields:
      at: timeuuid
      text: {text: 100}
patterns:
  timeline: {rate: 100, read: post, by: author.followers.reader, order: -at, limit: 20}
  publish: {rate: 1, create: post}
  follow: {rate: 1, create: follow}
layouts:
  on_read:
    users: &users {of: user}
    posts: &posts {of: post, partition: author, order: -at}
    follows: {of: follow, partition: reader}
  on_write:
    users: *users
    posts: *posts
    follows: {of: follow, partition: author}
    timelines: {of: post, partition: author.followers.reader, order: -at}
