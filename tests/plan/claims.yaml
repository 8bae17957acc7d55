# Writers race to take open baskets, each in its own way. Right: exactly one of them passes for each basket,
# every copy agrees, and every total equals that of its sales.
entities:
  shop: {count: 2, fields: {sold: {sum: sales.amount}}}
  basket:
    refs: {shop: {each: 6}}
    fields: {state: {one_of: [open]}, till: {between: 1..1000000}, worth: {sum: sales.amount}}
  sale:
    refs: {basket: {each: 3}, shop: {}}
    fields: {amount: {between: 1..1000}, line: {between: 1..1000000}}
patterns:
  close: {rate: 1, update: basket, if: {state: open}, set: [sales.amount, {state: closed}]}
  hand_over: {rate: 1, update: basket, if: {state: open}, set: [till, {state: handed}]}
  drop: {rate: 1, update: basket, by: [id, shop], if: {state: open}, set: {state: dropped}}
  reprice: {rate: 1, update: sale, by: [id, basket], set: amount}
  relist: {rate: 1, update: sale, by: [id, basket], set: [amount, line]}
layouts:
  by_state:
    shops: &shops {of: shop, fields: ["*", sold]}
    baskets: &baskets {of: basket}
    sales: &sales {of: sale, partition: basket}
    by_state: {of: basket, partition: state, fields: ["*", worth]}
  bare_keys:  # The rows that move have neither a state nor an amount.
    shops: *shops
    baskets: *baskets
    sales: *sales
    by_till: {of: basket, partition: till, fields: [id]}
    by_line: {of: sale, partition: line, fields: [id]}
  two_moves:
    shops: *shops
    baskets: *baskets
    sales: *sales
    by_till: {of: basket, partition: till}
    by_state: {of: basket, partition: state}
  by_shop:  # Only `drop` knows this key, and `hand_over` moves the row within its partition.
    shops: *shops
    by_shop: {of: basket, partition: shop, order: till}
    baskets: *baskets
    sales: *sales
