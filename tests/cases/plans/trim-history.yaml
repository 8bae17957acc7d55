# Cassandra. Right: `trim` reads nothing. It makes one update, and one range delete under `flat`. Under `monthly` it makes
# one for each of January, February and March, and none for the other nine months.
entities:
  chat: {count: 40, fields: {name: word}}
  note:
    refs: {chat: {each: 30}}
    fields: {sent: {between: 2026-01-01T00:00:00..2027-01-01T00:00:00}, body: word}
patterns:
  all: {rate: 10, read: note, by: chat}
  trim: {rate: 1, update: chat, set: [name], then: {delete: notes, where: {sent: 2026-01-20T00:00:00..2026-04-01T00:00:00}}}
layouts:
  flat: {chats: &c {of: chat}, notes: {of: note, partition: chat, order: -sent}}
  monthly: {chats: *c, notes: {of: note, partition: [chat, {bucket: sent, every: 1mo}], order: -sent}}
