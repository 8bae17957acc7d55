# Right, in requests:
# - `rare`: a branch has a refund every 20 days, so nearly each is alone in its bin. Its last 20 take 20 bins. A plan
#   that asks for those at once makes 1 request. One that starts with 2 bins and doubles them makes 5.
# - `fortnight`: in production 14 days reach into the month before 14 times in 30.4, which makes 1.46. In a run they
#   always do, or never.
# - `retag`: a read, a replace, and then 2 deletes and 2 creates, each under a tag of its own, and a recheck. That makes 7.
# - `rename`: a read, a patch, a patch under each of 2 tags, and a recheck. That makes 5.
# - `vote`: a read, 3 replaces and a recheck, which makes 5. Their charge is 1 + 3 x 10.7 + 1 = 34 RU.
# - `pay`: a create, and a patch for each of two tills, which are in different partitions. That makes 3.
# - `reflag`: 3 of 4 flags give way to 3 of 4, so 0.75 of an old one is deleted. With the 2 before and a recheck, that makes 6.75.
# - `swap`: a create, and a patch for each of two desks. They share a batch half the time, which makes 2.5.
# - `recent`: a month's partition has 6 pings in each hour's bin, however little of the month a run fills. That makes 1.
entities:
  ship: {count: 200, fields: {flags: {set: {one_of: [a, b, c, d]}, size: 3..3}}}
  desk: {count: 200, fields: {left: word, right: word}}
  trade: {count: 10, refs: {giver: {to: desk, as: given}, taker: {to: desk, as: taken}}, fields: {note: word}}
  ping:
    refs: {branch: {each: {run: 300, production: 52_560}}}
    fields: {at: {between: 2025-04-11T00:00:00..2026-04-11T00:00:00}}
  shop:
    count: 200
    fields:
      name: company
      tags: {set: uuid4, size: 2..2}
      votes: {between: 0..9}
  till: {count: 200, fields: {paid: {between: 0..9}, got: {between: 0..9}}}
  payment:
    count: 10
    refs: {payer: {to: till, as: sent}, payee: {to: till, as: received}}
    fields: {amount: {between: 1..9}}
  branch: {count: 5, fields: {town: city}}
  refund:
    refs: {branch: {each: 100}}
    fields: {at: {between: 2021-01-01T00:00:00..2026-06-24T00:00:00, created: false}}
  sale:
    refs: {branch: {each: 100}}
    fields: {at: {between: 2026-01-01T00:00:00..2026-04-11T00:00:00}}
patterns:
  rare: {rate: 1, read: refund, by: branch, order: -at, limit: 20}
  fortnight: {rate: 1, read: sale, by: branch, range: {at: {last: 14d}}}
  retag: {rate: 1, update: shop, set: tags}
  rename: {rate: 1, update: shop, set: name}
  vote: {rate: 1, update: shop, set: {votes: {add: 1}}}
  pay:
    rate: 1
    create: payment
    then: [{update: payer, set: {paid: {add: $amount}}}, {update: payee, set: {got: {add: $amount}}}]
  reflag: {rate: 1, update: ship, set: flags}
  swap: {rate: 1, create: trade, then: [{update: giver, set: left}, {update: taker, set: right}]}
  recent: {rate: 1, read: ping, by: branch, order: -at, limit: 20, page: next}
layouts:
  only:
    shops: {of: shop}
    by_tag: {of: shop, partition: tags, fields: [name, votes]}
    tills: {of: till}
    payments: {of: payment}
    branches: {of: branch}
    refunds: {of: refund, partition: branch, order: -at, bin: day}
    sales: {of: sale, partition: [branch, {bucket: at, every: month}], order: -at}
    ships: {of: ship}
    by_flag: {of: ship, partition: flags}
    desks: {of: desk, partition: {hash: id, shards: 2}}
    trades: {of: trade}
    pings: {of: ping, partition: [branch, {bucket: at, every: month}], order: -at, bin: hour}
