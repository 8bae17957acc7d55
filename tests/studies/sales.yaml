# The seven first patterns are queries that an application sends to a container of orders on Cosmos DB. The
# rest use each other kind of read.
question: Does each kind of read get the plan that it should?

entities:
  customer:
    count: 100
    production: 1_000_000
    fields:
      name: name
      email: {faker: email, unique: true}
      nickname: {faker: word, optional: 0.5}
      last_ip: {faker: ipv4, type: inet}
      photo: {blob: {p50: 20, p99: 200, max: 1KB}}
      rating: {between: 0.0..5.0, type: float}
      wakes: {between: 05:00:00..10:00:00}
      patience: {between: 30s..2h}
  order:
    refs:
      customer: {each: {run: {p50: 5, p90: 30, max: 60}, production: {p50: 5, p99: 200, max: 5000}}}
    fields:
      placedAt: {between: 2026-01-01T00:00:00..2026-12-31T00:00:00}
      status: {one_of: {new: 1, paid: 2.5, shipped: 6, lost: 0.5}}
      shipTo: {struct: {city: city, zip: {faker: postcode, distinct: 40}}}
      notes: {text: 20..80}
      tags: {set: {one_of: [gift, rush, bulk, fragile]}, size: 0..2}
      total: {sum: lines.amount}
  line:
    key: [order, number]
    refs:
      order: {each: 1..3}
    fields:
      number: {sequence: 1}
      sku: {faker: bothify, text: "?-#", distinct: 60}
      qty: {between: 1..5}
      price: {between: 0.50..99.99}
      amount: {formula: price * qty}

patterns:
  second_page: {rate: 10, read: order, by: customer, order: -placedAt, limit: 20, page: 2}
  latest_paid: {rate: 1, read: order, by: [], where: {status: paid}, order: -placedAt, limit: 50}
  by_zip: {rate: 1, read: order, by: shipTo.zip}
  with_sku: {rate: 1, read: order, by: lines.sku, fields: id}
  by_status: {rate: 10, read: order, by: customer, group: status, totals: {n: count}}
  search: {rate: 5, read: order, by: [customer, {notes: contains}]}
  open: {rate: 10, read: order, by: customer, where: {status: [new, paid]}}

  next_page: {rate: 10, read: order, by: customer, order: -placedAt, limit: 3, page: next}
  has_sku: {rate: 1, read: order, by: [id, lines.sku], fields: status}
  not_lost: {rate: 1, read: order, by: customer, where: {status: {not: lost}}, limit: 2}
  rushed: {rate: 1, read: order, by: customer, where: {tags: {has: rush}}}
  that_month: {rate: 1, read: order, by: customer, range: {placedAt: month}}
  by_month:
    rate: 1
    read: order
    by: customer
    range: {placedAt: {last: year}}
    group: {month: {bucket: placedAt, every: month}}
    totals: {n: count, first: {min: placedAt}}
  basket: {rate: 5, read: line, by: order, totals: {worth: {sum: price * qty}, most: {max: qty}, mean: {avg: price}}}
  large_lines: {rate: 1, read: line, by: order, where: {qty: 3..}, fields: [sku, amount]}
  login: {rate: 50, read: customer, by: email, misses: 0.3}
  several: {rate: 5, read: customer, by: {id: {in: 5}}}
  type_ahead: {rate: 1, read: customer, by: {name: prefix}, limit: 5, fields: name}
  nicknamed: {rate: 1, read: customer, by: nickname, fields: [name, nickname]}

  place: {rate: 5, create: order, with: {lines: {each: 2}}}
  pay: {rate: 5, update: order, by: [id, customer], set: {status: paid}, if: {status: new}, misses: 0.2}
  redirect: {rate: 1, update: order, by: [id, customer], set: [shipTo, tags]}
  add_one: {rate: 1, update: line, by: [order, number, order.customer], set: {qty: {add: 1}}}
  cancel: {rate: 1, delete: order, by: [id, customer]}
  register: {rate: 1, create: customer, if: {absent: email}, misses: 0.3}
  rename: {rate: 1, update: customer, set: [name, nickname]}

layouts:
  one_container:
    customers: {of: customer, scan: true}
    orders: {of: order, partition: customer, order: -placedAt, with: lines, scan: true}
  copies:
    customers: {of: customer}
    by_email: {of: customer, partition: email, fields: []}
    by_name: {of: customer, partition: {constant: all}, order: name, fields: []}
    by_nickname: {of: customer, partition: nickname, fields: name}
    orders: {of: order, partition: customer, order: [status, -placedAt], fields: ["*", total], index: [tags, id]}
    recent: {of: order, partition: [status, {bucket: placedAt, every: month, type: int}], order: -placedAt}
    by_zip: {of: order, partition: shipTo.zip}
    by_sku: {of: order, partition: lines.sku, fields: []}
    by_tag: {of: order, partition: [customer, tags]}
    counts: {of: order, partition: customer, order: status, totals: {n: count}}
    lines: {of: line, partition: order, fields: ["*", amount]}
