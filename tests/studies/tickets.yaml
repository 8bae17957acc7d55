question: Does each kind of write keep every copy right?

entities:
  agent:
    count: 40
    production: 2000
    fields:
      name: name
      load: {count: tickets}
      minutes: {sum: tickets.estimate}
  project:
    count: 25
    production: 500
    fields:
      title: word
      budget: {between: 1000.00..2000.00}
      views: {between: 0..10}
      last_ticket: {between: 2026-01-01T00:00:00..2026-06-01T00:00:00, type: timeuuid}
  ticket:
    refs:
      project: {each: {run: 10..30, production: 1000}}
      assignee: {to: agent, optional: 0.3}
    fields:
      opened: timeuuid
      state: {one_of: [open, open, done]}
      estimate: {between: 5..60}
      spent: {between: 0..60}
      left: {between: 0..60}
      cost: {between: 1.00..9.00}
  setting:
    count: 60
    key: name
    fields:
      name: {faker: word, type: ascii}
      value: {text: 20}
  event:
    key: [project, number]
    refs:
      project: {each: {run: 5..40, production: 10_000}}
    fields:
      number: {sequence: 1}
      at: timeuuid
      size: {between: 1.0..9.9}

patterns:
  queue: {rate: 20, read: ticket, by: assignee, fields: [state, project, assignee.name]}
  ticket: {rate: 20, read: ticket, by: [id, project], fields: ["*", assignee.name]}
  agent: {rate: 5, read: agent, fields: [name, load, minutes]}
  project: {rate: 50, read: project}
  setting: {rate: 5, read: setting}
  news: {rate: 50, read: event, by: [], order: -at, limit: 5}
  history: {rate: 5, read: event, by: project, order: -number, limit: 12}
  extremes: {rate: 5, read: event, by: project, totals: {least: {min: size}, mean: {avg: size}}}

  open:
    rate: 5
    create: ticket
    then: {update: project, set: {budget: {add: -$cost}, last_ticket: {formula: $opened}}}
  assign: {rate: 5, update: ticket, by: [id, project], set: assignee}
  release: {rate: 1, update: ticket, by: [id, project], set: {assignee: null}}
  reckon: {rate: 1, update: ticket, by: [id, project], set: {left: {formula: estimate - spent}}}
  estimate: {rate: 1, update: ticket, by: [id, project], set: estimate, if: unchanged}
  drop: {rate: 1, delete: ticket, by: [id, project], if: {state: done}, misses: 0.3}
  purge: {rate: 0.1, delete: ticket, by: project, range: {opened: {older: 4d}}}
  close_small: {rate: 0.1, update: ticket, by: project, where: {estimate: ..10}, set: {state: done}}
  rename: {rate: 0.1, update: agent, set: name}
  view: {rate: 100, update: project, set: {views: {add: 1}}}
  configure: {rate: 1, upsert: setting, misses: 0.2}
  log: {rate: 10, create: event}

layouts:
  rows:
    agents: {of: agent, fields: ["*", load, minutes]}
    projects: {of: project, fields: [title, budget, last_ticket]}
    views: {of: project, partition: [id, {shards: 3}], fields: views}
    tickets: {of: ticket, partition: project, order: -opened, fields: ["*", assignee.name]}
    queues: {of: ticket, partition: assignee, fields: [state, project, assignee.name]}
    settings: {of: setting, in: agents, partition: name}
    events: {of: event, partition: project, order: -number, bin: 10}
    news: {of: event, partition: {constant: all}, order: -at, keep: 20}
    sizes: {of: event, partition: project, totals: {least: {min: size}, mean: {avg: size}}}
  nested:
    agents: {of: agent, with: [{tickets: {fields: [state, estimate, project]}}]}
    projects: {of: project, with: [{tickets: {with: assignee}}]}
    settings: {of: setting}
    by_value: {of: setting, partition: value}
    events: {of: event, partition: {bucket: at, every: week}, order: -at, bin: day, scan: true}
