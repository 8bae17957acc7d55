# `compare --users 16`. Right: no deposit is lost, or, where a layout asks for that risk, `lost_updates` counts them.
entities:
  account:
    count: 3
    production: 1000000
    fields:
      balance: {between: 0.00..0.00}
      hits: {between: 0..0}
      about: {text: 100}
patterns:
  deposit: {rate: 100, update: account, set: {balance: {add: 1}, hits: {add: 1}}}
layouts:
  a: {accounts: {of: account}}
  b: {accounts: {of: account, write: replace}}
  unsafe: {accounts: {of: account, races: unsafe}}
