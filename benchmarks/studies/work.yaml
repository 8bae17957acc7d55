question: Does the servers' CPU time tell layouts apart only when they differ?

entities:
  customer:
    count: 1000
    fields: {name: name, email: {faker: email, unique: true}}

# An insert takes about as much CPU as a read, so a second one in three operations of ten is 30% more work.
patterns:
  get: {rate: 7, read: customer}
  put: {rate: 3, create: customer}

layouts:
  one:
    customers: {of: customer}
  twin:
    customers: {of: customer}
  more:
    customers: {of: customer}
    by_email: {of: customer, partition: email}
