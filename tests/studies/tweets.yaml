# Twissandra, the example application of early Cassandra: https://github.com/twissandra/twissandra
# The tables of `published` follow its schema, whose lines hold only the ids of tweets. Later versions copy the
# body into them, as `with_bodies` does. The sizes and rates are ours.
question: Should a timeline hold the bodies of tweets, or only their ids?

entities:
  user:
    count: 60
    production: 500_000
    key: username
    fields:
      username: user_name
      password: sha1
  friendship:
    key: [friend, follower]
    refs:
      friend: {to: user, as: followers, each: {run: 0..5, production: {p50: 20, p99: 400, max: 5000}}}
      follower: {to: user, as: friends}
    fields:
      since: date_time
  tweet:
    refs:
      user: {each: {run: 0..6, production: {p50: 20, p99: 1000, max: 5000}}}
    fields:
      time: timeuuid
      body: {text: 20..140}

patterns:
  sign_in: {rate: 20, read: user}
  friends: {rate: 20, read: friendship, by: follower, fields: friend}
  followers: {rate: 20, read: friendship, by: friend, fields: follower}
  userline: &line {rate: 100, read: tweet, by: user, order: -time, limit: 40}
  public_line: {<<: *line, rate: 50, by: []}
  timeline: {<<: *line, rate: 500, by: user.followers.follower}
  earlier: {<<: *line, rate: 50, by: user.followers.follower, page: next}
  tweet: {rate: 20, create: tweet}
  befriend: {rate: 2, create: friendship}
  unfriend: {rate: 0.5, delete: friendship}

layouts:
  published: &published
    users: {of: user}
    friends: {of: friendship, partition: follower}
    followers: {of: friendship, partition: friend}
    tweets: {of: tweet}
    userline: &userline {of: tweet, partition: user, order: -time, fields: []}
    public_line: &public {<<: *userline, partition: {constant: public}}
    timeline: &timeline {<<: *userline, partition: {username: user.followers.follower}}
  with_bodies:
    <<: *published
    userline: {<<: *userline, fields: "*"}
    public_line: {<<: *public, fields: "*", keep: 100}
    timeline: {<<: *timeline, fields: "*"}
