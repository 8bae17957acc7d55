# A delete reads a ticket for its rows' keys, and a rival moves those rows before the delete reaches them.
# Right: after four deletes of twelve tickets, each collection has eight rows.
# Where the delete comes first, a late update finds no row to change, and does not fail for that.
entities:
  ticket: {count: 12, fields: {title: catch_phrase, rank: {between: 1..1000000}}}
patterns:
  move: {rate: 1, update: ticket, set: rank}
  retitle: {rate: 1, update: ticket, set: title}
  remove: {rate: 1, delete: ticket}
layouts:
  only:
    tickets: {of: ticket}
    by_rank: {of: ticket, partition: rank}
    ranking: {of: ticket, partition: {constant: all}, order: rank}
