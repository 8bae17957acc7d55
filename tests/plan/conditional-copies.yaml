# A deposit has a condition in both tables, so on Cassandra all other writes to them test for their row.
# Right: those can be sent again after a timeout, and so the tables still agree. A deposit cannot.
entities:
  account: {count: 9, fields: {name: name, balance: {between: 0.00..0.00}}}
patterns:
  open: {rate: 1, create: account}
  rename: {rate: 1, update: account, set: name}
  close: {rate: 1, delete: account}
  deposit: {rate: 1, update: account, set: {balance: {add: 1}}}
layouts:
  copied:
    accounts: {of: account}
    copies: {of: account}
