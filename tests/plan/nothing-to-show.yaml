# Right: a sum to which only noughts were added is 0, though no counter was ever written for it.
# A read of one record has nothing on its second page.
entities:
  shop: {count: 100, fields: {name: word}}
  sale: {refs: {shop: {each: 0..2}}, fields: {discount: {between: 0..0}}}
patterns:
  sell: {rate: 1, create: sale}
  discounts: {rate: 1, read: sale, by: shop, totals: {given: {sum: discount}}}
  second_page: {rate: 1, read: shop, by: id, order: name, limit: 1, page: 2}
layouts:
  only:
    shops: {of: shop}
    sales: {of: sale, partition: shop}
    sums: {of: sale, partition: shop, totals: {n: count, given: {sum: discount}}}
