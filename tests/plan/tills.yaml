# Emptying a till puts what it has read there into the shop's safe. A sale may come in between.
# Right: the safe and the tills together hold the cash of every sale.
entities:
  shop: {count: 1, fields: {safe: {between: 0..0}}}
  till: {refs: {shop: {each: 2}}, fields: {cash: {between: 0..0}}}
patterns:
  sell: {rate: 1, update: till, set: {cash: {add: 1}}}
  empty: {rate: 1, update: till, set: {cash: 0}, then: {update: shop, set: {safe: {add: $cash}}}}
layouts:
  apart:
    shops: {of: shop, increments: column}
    tills: {of: till}
