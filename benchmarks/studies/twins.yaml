question: Does the harness tell two layouts apart only when they differ?
goal: latency

entities:
  customer:
    count: 1000
    fields: {name: name}

patterns:
  get: {rate: 1, read: customer}

layouts:
  one:
    customers: {of: customer}
  two:
    customers: {of: customer}
