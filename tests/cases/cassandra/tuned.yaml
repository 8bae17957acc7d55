# Right: both layouts pass the check. `edit` writes two tables: under `logged` that is one atomic request of
# 2 x 2 Keyspaces units, and under `plain` two requests of one unit each. The counter stays outside the batch.
entities:
  topic: {count: 20, production: 1000, fields: {title: word, size: {count: notes}}}
  note:
    refs: {topic: {each: 2..6}}
    fields: {body: {text: 50}}
patterns:
  topic: {rate: 10, read: topic, fields: [title, size], consistency: SERIAL}
  topics: {rate: 1, read: topic, by: [], consistency: LOCAL_SERIAL}
  notes: {rate: 10, read: note, by: topic, consistency: EACH_QUORUM}
  note: {rate: 10, read: note, consistency: ONE}
  post: {rate: 10, create: note, consistency: ANY}
  edit: {rate: 20, update: note, by: [id, topic], set: body, consistency: ALL}
layouts:
  logged:
    topics:
      of: topic
      fields: ["*", size]
      scan: true
      batch: logged
      increments: counter
      caching: {rows: 10}
      compaction: leveled
    notes:
      of: note
      batch: logged
      compaction: {time_window: 6h}
      compression: {zstd: 4KB}
      gc_grace_seconds: 3h
    by_topic: {of: note, partition: topic, batch: logged, compaction: unified, compression: none, caching: none}
  plain:
    topics: {of: topic, fields: ["*", size], scan: true, increments: counter}
    notes: {of: note, compaction: size_tiered, compression: lz4, gc_grace_seconds: 0}
    by_topic: {of: note, partition: topic}
