# Right: one item takes 1,600 patches a second at about 11 RU each, which is over a partition's 10,000 RU/s. Ten items
# for each product spread that, and a read adds them up. Hashing a record's own identity spreads nothing, and is
# told so.
question: One stock counter, or several?
entities:
  product:
    count: 5
    production: 5
    fields:
      name: word
      stock: {between: 100000..200000}
patterns:
  buy: {rate: 8000, update: product, set: {stock: {add: -1}}}
  level: {rate: 50, read: product, fields: [stock]}
layouts:
  single:
    counters: {of: product, partition: id}
  hashed:
    counters: {of: product, partition: [id, {hash: id, shards: 10}]}
  sharded:
    products: {of: product, fields: name}
    counters: {of: product, partition: [id, {shards: 10}], fields: stock}
