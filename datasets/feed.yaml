question: Should a post be copied to every follower's timeline, or should a timeline be merged when it is read?

# Copies pay while timelines are read far more often than posts are written. See where that turns with
#   nosql-harness sweep feed --vary publish.rate=50,500,5000

entities:
  user:
    count: 300
    production: 2_000_000
    fields:
      name: user_name
  follow:
    key: [followee, follower]
    refs:
      # Half of the users have 20 followers or fewer, and a few celebrities have very many.
      followee:
        to: user
        as: followers
        each:
          run: {p50: 5, p99: 24, max: 28}
          production: {p50: 20, p99: 500, max: 1_000_000}
      follower: {to: user, as: following}
  post:
    refs:
      author: {to: user, as: posts, each: {run: 0..8, production: {p50: 10, p99: 300, max: 5000}}}
    fields:
      at: timeuuid
      text: {text: {p50: 80, p99: 280, max: 280}}

patterns:
  timeline:
    rate: 2000
    read: post
    by: author.followers.follower
    order: -at
    limit: 20
  older_page:
    rate: 200
    read: post
    by: author.followers.follower
    order: -at
    limit: 20
    page: next
  profile: {rate: 200, read: post, by: author, order: -at, limit: 20}
  publish: {rate: 50, create: post}
  follow: {rate: 5, create: follow, if: absent}
  unfollow: {rate: 1, delete: follow}

layouts:
  on_read:
    users: &users {of: user}
    following: {of: follow, partition: follower, index: []}
    posts: &posts {of: post, partition: author, order: -at, index: []}
  on_write:
    users: *users
    followers: {of: follow, partition: followee, index: []}
    posts: *posts
    timelines:
      of: post
      partition: {user: author.followers.follower}
      order: -at
      index: []
      upkeep: deferred
