question: Does each of the less common constructs get the plan that it should?

entities:
  user:
    count: 40
    production: 1000000
    refs:
      invited_by: {to: user, as: invited}
    fields:
      name: user_name
  channel:
    count: 10
    production: 20000
    fields:
      topic: sentence
      views: {between: 0..100}
      message_count: {count: messages}
      tips_total: {sum: messages.tip}
  message:
    refs:
      channel: {as: messages, each: {run: 20..60, production: 20..5000}}
      author: {to: user, as: written, pick: zipf}
      mentions: {to: user, as: mentioned}
    fields:
      sent: {sequence: 2026-01-01T00:00:00, every: 12h}
      text: {text: 20..200}
      tip: {between: 0..5}
      topic_then: {snapshot: channel.topic}

patterns:
  latest:
    rate: 500
    read: message
    by: channel
    order: -sent
    limit: 15
    fields: [text, sent, author.name, topic_then]
    consistency: eventual
  channel_info: {rate: 100, read: channel, fields: [topic, views, message_count, tips_total], consistency: strong}
  everyone: {rate: 1, read: user, by: [], order: name, limit: 10, fields: [name, invited_by.name]}
  post: {rate: 50, create: message}
  view: {rate: 300, update: channel, set: [{views: {add: 1}}]}
  retopic: {rate: 1, update: channel, set: [topic]}
  rename: {rate: 0.1, update: user, set: [name]}

layouts:
  counted:
    users: {of: user}
    directory: {of: user, partition: {hash: id, shards: 4}, order: name, fields: [name], serves: [everyone]}
    channels: {of: channel, fields: ["*", message_count, tips_total]}
    messages:
      of: message
      partition: [channel.id, {bucket: sent, every: 10d}]
      order: -sent
      fields: ["*", author.name]
      index: [author.id]
      upkeep: deferred
      ttl: 365d
  computed:
    users: {of: user, partition: {constant: user}}
    channels: {of: channel, write: replace}
    messages: {of: message, partition: channel.id, order: -sent}
