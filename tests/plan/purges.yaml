# Two purges can find the same cancelled ticket, and its queue stores how many tickets it has.
# Right: a ticket is taken out of the count once, so each queue's count is that of its rows.
entities:
  queue: {count: 2, fields: {name: word, size: {count: tickets}}}
  ticket:
    count: 40
    refs: {queue: {to: queue}}
    fields: {state: {one_of: [open, cancelled]}}
patterns:
  purge: {rate: 1, delete: ticket, by: queue, where: {state: cancelled}}
layouts:
  counted:
    queues: {of: queue, fields: [name, size]}
    tickets: {of: ticket, partition: queue}
