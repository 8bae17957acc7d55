question: How wide should a channel's time buckets be, when a few channels are very busy and most are quiet?

# Narrow buckets keep the busiest channel's partitions small, and make a quiet channel's read walk through
# empty ones. The widest that stays within the limits wins, so longer messages turn the verdict:
#   nosql-harness sweep messages --vary message.text.size=50,1200,4000

entities:
  channel:
    count: 40
    production: 200_000
    fields:
      topic: sentence
  message:
    key: [channel, id]
    refs:
      channel:
        each:
          run: {p50: 30, p99: 400, max: 600}
          production: {p50: 300, p99: 50_000, max: 20_000_000}
    fields:
      id: {between: 2025-01-01T00:00:00..2026-12-31T00:00:00, type: timeuuid}
      author: uuid4
      text: {text: {p50: 60, p99: 600, max: 2000}}

patterns:
  latest: {rate: 1000, read: message, by: channel, order: -id, limit: 50}
  scroll_back: {rate: 50, read: message, by: channel, order: -id, limit: 50, page: next}
  send: {rate: 20, create: message}
  edit: {rate: 1, update: message, set: text, pick: newest}
  remove: {rate: 1, delete: message, pick: newest}

layouts:
  unbucketed:
    channels: &channels {of: channel}
    messages: &messages {of: message, partition: channel, order: -id, index: []}
  quarterly:
    channels: *channels
    messages: {<<: *messages, partition: [channel, {bucket: id, every: quarter}]}
  monthly:
    channels: *channels
    messages: {<<: *messages, partition: [channel, {bucket: id, every: month}]}
  weekly:
    channels: *channels
    messages: {<<: *messages, partition: [channel, {bucket: id, every: week}]}
