# Each pattern here once left a copy wrong, or failed.
question: Do the rarer constructs hold where they meet?

entities:
  shelf:
    count: 30
    fields:
      label: word
      n: {count: books}
      visits: {between: 0..9}
  reader:
    count: 20
    refs:
      favourite: {to: shelf, optional: 0.5}
    fields:
      name: name
  book:
    refs:
      shelf: {each: 2..4}
    fields:
      grade: {one_of: [a, b, c]}
      topics: {set: {one_of: [art, law, sea]}, size: 1..2}
      marks: {list: {between: 1..3}, size: 0..1}
      shelved_as: {snapshot: shelf.label}

patterns:
  on_topic: {rate: 1, read: book, by: topics, order: grade, limit: 3}
  regrade: {rate: 1, update: book, set: grade}
  retag: {rate: 1, update: book, set: [topics, marks]}
  put_up: {rate: 1, create: shelf, with: books, if: absent, misses: 0.5}
  reshelve: {rate: 1, update: book, set: shelf}
  visit: {rate: 1, update: shelf, set: {visits: {add: 1}}, pick: newest}
  visits: {rate: 1, read: shelf, fields: visits, pick: newest}
  reader: {rate: 1, read: reader, fields: [name, favourite.n]}

layouts:
  only:
    shelves: {of: shelf, fields: label, with: readers}
    visits: {of: shelf, partition: [id, {shards: 3}], fields: visits}
    readers: {of: reader, fields: ["*", favourite.n], scan: true}
    books: {of: book, fields: ["*", shelf.n], index: shelf}
    by_topic: {of: book, partition: topics, order: grade}
