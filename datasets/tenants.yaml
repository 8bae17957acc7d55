question: Which partition key suits the events of many tenants, when a few tenants are huge?

entities:
  tenant:
    count: 20
    production: 500
    fields:
      name: company
  user:
    refs:
      tenant: {as: users, each: {run: 1..30, production: 1..100000, skew: zipf}}
    fields:
      name: name
  event:
    refs:
      user: {as: events, each: {run: 5..25, production: 100..2000}}
    fields:
      action: {one_of: [login, view, view, view, click, click, buy, logout]}
      time: {between: 2026-01-01T00:00:00..2026-06-30T00:00:00}
      payload: {text: 500}

patterns:
  append:
    rate: 300
    create: event
    by: user.tenant.id
  of_user:
    rate: 200
    read: event
    by: [user.tenant.id, user.id]
    order: -time
    limit: 10
  of_tenant:
    rate: 50
    read: event
    by: user.tenant.id
    order: -time
    limit: 10

layouts:
  by_tenant:
    tenants: &tenants {of: tenant}
    users: &users {of: user, partition: tenant.id}
    events: {of: event, partition: user.tenant.id, order: -time, index: [], ttl: 180d}
  by_user:
    tenants: *tenants
    users: *users
    events: {of: event, partition: user.id, fields: ["*", user.tenant.id], order: -time, index: [], ttl: 180d}
  joined:
    tenants: *tenants
    users: *users
    events: {of: event, partition: [user.tenant.id, user.id], order: -time, index: [], ttl: 180d}
  hierarchy:
    tenants: *tenants
    users: *users
    events: {of: event, partition: {hierarchy: [user.tenant.id, user.id]}, order: -time, index: [], ttl: 180d}
