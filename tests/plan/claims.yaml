# Writers race to take open baskets, each in its own way. Right: exactly one of them passes for each basket,
# every copy agrees, and every total equals that of its sales.
entities:
  shop: {count: 2, fields: {sold: {sum: sales.amount}}}
  basket:
    count: 12
    fields: {state: {one_of: [open]}, till: {between: 1..1000000}, worth: {sum: sales.amount}}
  sale: {refs: {basket: {each: 3}, shop: {}}, fields: {amount: {between: 1..1000}}}
patterns:
  close: {rate: 1, update: basket, if: {state: open}, set: [sales.amount, {state: closed}]}
  hand_over: {rate: 1, update: basket, if: {state: open}, set: [till, {state: handed}]}
  drop: {rate: 1, update: basket, if: {state: open}, set: {state: dropped}}
  reprice: {rate: 1, update: sale, by: [id, basket], set: amount}
layouts:
  by_state:
    shops: &shops {of: shop, fields: ["*", sold]}
    baskets: &baskets {of: basket}
    sales: &sales {of: sale, partition: basket}
    by_state: {of: basket, partition: state, fields: ["*", worth]}
  by_till:  # The row that moves has no state.
    shops: *shops
    baskets: *baskets
    sales: *sales
    by_till: {of: basket, partition: till, fields: [id]}
  whole_by_till:
    shops: *shops
    baskets: *baskets
    sales: *sales
    by_till: {of: basket, partition: till}
