# Emptying a till puts what it has read there into the shop's safe. A sale may come in between.
# So it is where a till keeps its own total, and where a receipt or a bag takes the cash of its till.
# Right: all of these together hold the cash of every sale.
entities:
  shop: {count: 1, fields: {safe: {between: 0..0}}}
  till: {refs: {shop: {each: 2}}, fields: {cash: {between: 0..0}, banked: {between: 0..0}}}
  receipt: {refs: {till: {each: 1..2}}, fields: {amount: {snapshot: till.cash}}}
  bag: {refs: {till: {each: 1..2}}, fields: {amount: {between: 0..0}}}
patterns:
  sell: {rate: 1, update: till, set: {cash: {add: 1}}}
  empty: {rate: 1, update: till, set: {cash: 0}, then: {update: shop, set: {safe: {add: $cash}}}}
  bank: {rate: 1, update: till, set: {cash: 0, banked: {add: $cash}}}
  collect: {rate: 1, create: receipt, then: {update: till, set: {cash: 0}}}
  fill: {rate: 1, update: bag, set: {amount: {formula: amount + till.cash}}, then: {update: till, set: {cash: 0}}}
layouts:
  apart:
    shops: {of: shop, increments: column}
    tills: {of: till}
    receipts: {of: receipt}
    bags: {of: bag}
