# All that ever changes is the key of a copy. Right: however writers race, each ticket has one row there.
entities:
  ticket: {count: 4, fields: {title: catch_phrase, queue: {between: 1..1000000}}}
patterns:
  move: {rate: 1, update: ticket, set: [queue]}
layouts:
  copy:
    tickets: {of: ticket}
    by_queue: {of: ticket, partition: queue}
