# The investment portfolio model of DataStax's "Data modeling by example":
# https://github.com/DataStax-Academy/data-modeling-investment-data
# Its seven queries and its tables come from there. The writes, sizes and rates are ours.
# A trade has a date and a UUID, where the source has one timeuuid.
question: Does each way to search trades need a table of its own?

entities:
  user:
    count: 30
    production: 1_000_000
    key: username
    fields:
      username: user_name
      name: name
  account:
    key: number
    refs:
      user: {each: 1..3}
    fields:
      number: {faker: bothify, text: "??########"}
      cash_balance: {between: 0.00..99999.99}
  instrument:
    count: 25
    production: 10_000
    key: symbol
    fields:
      symbol: {faker: lexify, text: "????", letters: ABCDEFGHIJKLMNOPQRSTUVWXYZ}
  position:
    key: [account, instrument]
    refs:
      account: {each: {run: 1..3, production: 1..30}}
      instrument: {pick: zipf}
    fields:
      quantity: {between: 1.00..500.00}
  trade:
    refs:
      position: {each: {run: 2..10, production: 2..200, skew: zipf}}
    fields:
      date: {between: 2026-01-01T00:00:00..2026-12-31T00:00:00}
      type: {one_of: [buy, sell]}
      shares: {between: 1.00..100.00}
      price: {between: 1.00..900.00}
      amount: {between: 1.00..90000.00}

patterns:
  accounts: {rate: 200, read: account, by: user, fields: [number, cash_balance, user.name]}
  positions: {rate: 200, read: position, by: account, order: instrument}
  trades: {rate: 50, read: trade, by: position.account, order: -date}
  in_period: {rate: 20, read: trade, by: position.account, range: {date: 30d..90d}, order: -date}
  of_type: {rate: 10, read: trade, by: [position.account, type], range: {date: 30d..90d}, order: -date}
  of_type_and_symbol: {rate: 5, read: trade, by: [position, type], range: {date: 30d..90d}, order: -date}
  of_symbol: {rate: 10, read: trade, by: position, range: {date: 30d..90d}, order: -date}
  trade:
    rate: 50
    create: trade
    by: position.account.user
    then:
      - {update: position, set: {quantity: {add: 10}}}
      - {update: position.account, set: {cash_balance: {add: -250}}}
  open_position: {rate: 5, create: position}
  rename: {rate: 0.1, update: user, set: name}

layouts:
  published:
    accounts_by_user: &users {of: user}
    accounts: &accounts {of: account, in: accounts_by_user, order: {account_number: number}}
    positions_by_account: &positions {of: position, partition: {account: account}, order: {symbol: instrument}}
    trades_by_a_d: &trades
      of: trade
      partition: {account: position.account}
      order: [-date, {trade_id: -id}]
      fields: ["*", {symbol: position.instrument}]
    trades_by_a_td: {<<: *trades, order: [type, -date, {trade_id: -id}]}
    trades_by_a_std: {<<: *trades, order: [position.instrument, type, -date, {trade_id: -id}]}
    trades_by_a_sd: {<<: *trades, order: [position.instrument, -date, {trade_id: -id}]}
  one_table:
    accounts_by_user: *users
    accounts: *accounts
    positions_by_account: *positions
    trades_by_a_d: {<<: *trades, index: [type, position.instrument]}
