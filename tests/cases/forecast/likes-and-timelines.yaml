# Every user has 200 followers, follows 200 and has 400 posts. By hand, on Cosmos DB:
# - a pushed post reads the followers, and writes itself, its likes and 200 timelines: 203 requests;
# - an unfollow reads the posts, deletes the follow, and 400 copies in batches of 100: 6 requests;
# - the timelines hold 400 million posts 200 times;
# - a count over 10 shards is 10 point reads.
# On Cassandra a pulled timeline is 1 + 200 requests.
question: What do deep pages, fan-out and sharded counters really cost?
entities:
  user: {count: 200, production: 1_000_000, fields: {name: user_name}}
  follow:
    key: [followee, follower]
    refs:
      followee: {to: user, as: followers, each: {run: 10, production: 200}}
      follower: {to: user, as: following}
  post:
    refs: {author: {to: user, as: posts, each: {run: 5, production: 400}}}
    fields: {at: timeuuid, text: {text: 200}, likes: {between: 0..100}}
patterns:
  first_page: {rate: 100, read: post, by: author, order: -at, limit: 20, fields: [text]}
  tenth_page: {rate: 1, read: post, by: author, order: -at, limit: 20, page: 10, fields: [text]}
  next_page: {rate: 1, read: post, by: author, order: -at, limit: 20, page: next, fields: [text]}
  home: {rate: 100, read: post, by: author.followers.follower, order: -at, limit: 20, fields: [text]}
  publish: {rate: 10, create: post}
  unfollow: {rate: 1, delete: follow}
  start_following: {rate: 1, create: follow}
  like: {rate: 100, update: post, set: {likes: {add: 1}}}
  likes: {rate: 100, read: post, fields: [likes]}
layouts:
  pull:
    users: {of: user}
    following: {of: follow, partition: follower}
    posts: {of: post, partition: author, order: -at, fields: [text]}
    likes: {of: post, partition: [id, {shards: 10}], fields: [likes]}
  push:
    users: {of: user}
    followers: {of: follow, partition: followee}
    posts: {of: post, partition: author, order: -at, fields: [text]}
    likes: {of: post, partition: id, fields: [likes]}
    timelines: {of: post, partition: author.followers.follower, order: -at, fields: [text]}
