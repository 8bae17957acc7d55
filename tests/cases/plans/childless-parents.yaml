# Half of the customers have no order. A read of a customer's orders is picked by an order, so it finds one.
# A read for one status in four misses the customer's single order 3 times in 4. Both shares must be the same
# whether the orders are rows of their own, are nested, or share a partition that has the customer's row too.
entities:
  customer: {count: 400, fields: {name: word}}
  order:
    refs: {customer: {as: orders, each: 0..1}}
    fields: {status: {one_of: [open, paid, sent, done]}}
patterns:
  open_orders: {rate: 10, read: order, by: customer, where: {status: open}}
  orders: {rate: 10, read: order, by: customer}
layouts:
  nested:
    customers: {of: customer, partition: id, with: [orders]}
  shared:
    customers: {of: customer, partition: id}
    orders: {of: order, partition: customer.id, in: customers}
  rows:
    customers: {of: customer, partition: id}
    orders: {of: order, partition: customer.id}
