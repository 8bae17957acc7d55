# A sale takes an item from each product of a shelf that has some left. The products are busy, and have a copy.
# Right: if two sales both find the last item, the stock still ends at zero.
entities:
  shelf: {count: 1, fields: {label: word}}
  product: {refs: {shelf: {each: 3}}, fields: {stock: {between: 1..1}}}
patterns:
  sell: {rate: 50, update: product, by: shelf, where: {stock: 1..}, set: {stock: {add: -1}}}
layouts:
  plain:
    shelves: {of: shelf}
    products: {of: product, partition: shelf}
  copied:
    shelves: {of: shelf}
    products: {of: product}
    by_shelf: {of: product, partition: shelf}
