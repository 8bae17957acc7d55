# The investment portfolio model of DataStax's "Data modeling by example":
# https://github.com/DataStax-Academy/data-modeling-investment-data
# Its seven queries and its tables come from there. The writes, sizes and rates are ours.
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
      id: timeuuid
      type: {one_of: [buy, sell]}
      shares: {between: 1.00..100.00}
      price: {between: 1.00..900.00}
      amount: {formula: shares * price}

patterns:
  accounts: {rate: 200, read: account, by: user, fields: [number, cash_balance, user.name]}
  positions: {rate: 200, read: position, by: account, order: instrument}
  trades: &all {rate: 50, read: trade, by: position.account, order: -id, fields: ["*", amount]}
  in_period: &period {<<: *all, rate: 20, range: {id: {width: 30d..90d, align: day}}}
  of_type: {<<: *period, rate: 10, by: [position.account, type]}
  of_type_and_symbol: {<<: *period, rate: 5, by: [position, type]}
  of_symbol: {<<: *period, rate: 10, by: position}
  trade:
    rate: 50
    create: trade
    by: position.account.user
    then:
      - {update: position, set: {quantity: {add: $shares}}}
      - {update: position.account, set: {cash_balance: {add: -$amount}}}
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
      order: [{trade_id: -id}]
      fields: ["*", amount, {symbol: position.instrument}]
    trades_by_a_td: {<<: *trades, order: [type, {trade_id: -id}]}
    trades_by_a_std: {<<: *trades, order: [position.instrument, type, {trade_id: -id}]}
    trades_by_a_sd: {<<: *trades, order: [position.instrument, {trade_id: -id}]}
  one_table:
    accounts_by_user: *users
    accounts: *accounts
    positions_by_account: *positions
    trades_by_a_d: {<<: *trades, index: [type, position.instrument]}
