# Right: page 50 of 20 rows reads the 980 before it too. At a little over 1 KB each, that is over 250 units of 4 KB on
# Amazon Keyspaces, and 6 by a cursor. On Cosmos DB the skipped items are loaded but not returned: 980 x 0.02 RU, or
# about 20 RU more.
question: What does a deep page cost by offset, and by cursor?
entities:
  board: {count: 3, production: 1000}
  entry:
    refs:
      board: {each: {run: 1100, production: 100_000}}
    fields:
      at: timeuuid
      text: {text: 1KB}
patterns:
  first: &page {rate: 1, read: entry, by: board, order: -at, limit: 20}
  by_offset: {<<: *page, page: 50}
  by_cursor: {<<: *page, page: next}
layouts:
  only:
    entries: {of: entry, partition: board, order: -at}
    boards: {of: board}
