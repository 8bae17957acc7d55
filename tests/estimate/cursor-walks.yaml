# A channel has 10 messages a day for 100 days, in a bucket for each day. A read starts at one of its messages.
# Right: wherever it starts, 50 messages span 5 days, which touch 6 buckets. One read in 20 starts within 5 days
# of the end and touches 3, so the mean is 0.95 x 6 + 0.05 x 3 = 5.85 requests.
# A window of 1 to 61 days is under 5 days long one time in 15, and then touches 4 buckets. That makes it about 5.7.
# A sensor's readings come evenly, 10 a day, so the same holds for them. The one before a cursor is a day earlier 1 time in 10.
#
# A stream's events are numbered from 1, with 10 in a bucket, and a stream has 1 to 1,000 of them. That of a random
# event has 667 on average, of which 333 come before it: its history touches about 34 buckets.
# The 10 before an event touch 1.9 buckets, and 1 if it is among the first 10, as 10 in 500 are. That makes 1.88.
# A read of the 10 after it starts in its own bucket, and so asks 2. One among the last 10 cannot fill its page, and
# asks all buckets up to the longest stream's last: 50 more on average. That makes 0.98 x 2 + 0.02 x 51 = 2.98.
entities:
  channel: {count: 6, fields: {topic: word}}
  message:
    refs: {channel: {each: 1000}}
    fields:
      at: {between: 2026-01-01T00:00:00..2026-04-11T00:00:00, created: false}
      day: {between: 2026-01-01..2026-04-10, created: false}
  reading:
    refs: {channel: {each: 1000}}
    fields:
      at: {sequence: 2026-01-01T00:30:00, every: 144m}
  stream: {count: 40, fields: {topic: word}}
  event:
    key: [stream, number]
    refs: {stream: {each: 1..1000}}
    fields:
      number: {sequence: 1}
patterns:
  older: {rate: 1, read: message, by: channel, order: -at, limit: 50, page: next}
  newer: {rate: 1, read: message, by: channel, order: at, limit: 50, page: next}
  tied: {rate: 1, read: message, by: channel, order: [-day, -id], limit: 50, page: next}
  window: {rate: 1, read: message, by: channel, range: {at: 1d..61d}, order: at, limit: 50}
  earlier_readings: {rate: 1, read: reading, by: channel, order: -at, limit: 50, page: next}
  window_of_readings: {rate: 1, read: reading, by: channel, range: {at: 1d..61d}, order: at, limit: 50}
  reading_before: {rate: 1, read: reading, by: channel, order: -at, limit: 1, page: next}
  earlier_events: {rate: 1, read: event, by: stream, order: -number, limit: 10, page: next}
  later_events: {rate: 1, read: event, by: stream, order: number, limit: 10, page: next}
  history: {rate: 1, read: event, by: stream, range: {number: before}}
layouts:
  daily:
    channels: {of: channel}
    by_time: {of: message, partition: [channel, {bucket: at, every: 1d}], order: -at}
    by_day: {of: message, partition: [channel, {bucket: day, every: 1d}], order: [-day, -id]}
    readings: {of: reading, partition: [channel, {bucket: at, every: 1d}], order: -at}
    streams: {of: stream}
    events: {of: event, partition: [stream, {bucket: number, every: 10}], order: number}
