entities:
  ticket:
    count: 6
    fields:
      title: catch_phrase
      queue: {between: 1..1000000}
      owner: {between: 1..1000000}
      votes: {between: 0..9}
patterns:
  in_queue: {rate: 1, read: ticket, by: queue}
  move: {rate: 1, update: ticket, set: [queue]}
  assign: {rate: 1, update: ticket, set: [owner]}
  retitle: {rate: 1, update: ticket, set: [title]}
  vote: {rate: 1, update: ticket, set: [{votes: {add: 1}}]}
layouts:
  one_copy:
    tickets: {of: ticket}
    by_queue: {of: ticket, partition: queue}
  two_copies:
    tickets: {of: ticket}
    by_queue: {of: ticket, partition: queue}
    by_owner: {of: ticket, partition: owner}
  deferred:
    tickets: {of: ticket}
    by_queue: {of: ticket, partition: queue, upkeep: deferred}
