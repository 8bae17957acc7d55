entities:
  account: {count: 6, fields: {balance: {between: 0.00..0.00}}}
patterns:
  deposit: {rate: 100, update: account, set: {balance: {add: 1}}}
layouts:
  plain: {accounts: {of: account}}
