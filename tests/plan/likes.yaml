# A user may like a post once. An order has a UUID, so one that is there already has been sent twice.
# Right: in each layout, only one of two creates that race is accepted. None needs a collection just for that.
entities:
  post: {count: 6, fields: {title: word}}
  user: {count: 50, fields: {name: word}}
  like: {key: [post, user], refs: {post: {each: 1..5}, user: {}}, fields: {stars: {between: 1..5}}}
  order: {refs: {user: {each: 1..2}}, fields: {placed: {between: 2026-01-01..2026-12-31}}}
patterns:
  like: {rate: 1, create: like, if: absent, misses: 0.2}
  order: {rate: 1, create: order, if: absent, misses: 0.2}
layouts:
  nested:
    users: {of: user, with: orders}
    posts: {of: post, with: likes}
  apart:
    users: {of: user}
    posts: {of: post}
    likes: {of: like, partition: post}
    orders: {of: order, partition: user, order: -placed}
