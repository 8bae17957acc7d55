# Cosmos DB. A transactional batch takes 100 operations. An invoice with its 250 lines in one partition is 251
# upserts, so 3 requests and not atomic; a note with its 99 tags is exactly 100, so 1 request and atomic.
# On Amazon Keyspaces a batch takes 30 and is never atomic: 9 requests and 4. Cassandra itself sends 1 each.
entities:
  invoice: {count: 5, fields: {title: word}}
  line: {refs: {invoice: {as: lines, each: 250}}, fields: {amount: {between: 1..99}}}
  note: {count: 5, fields: {title: word}}
  tag: {refs: {note: {as: tags, each: 99}}, fields: {label: word}}
patterns:
  bill: {rate: 1, create: invoice, with: lines}
  jot: {rate: 1, create: note, with: tags}
layouts:
  shared:
    invoices: {of: invoice, partition: id}
    lines: {of: line, partition: invoice.id, in: invoices}
    notes: {of: note, partition: id}
    tags: {of: tag, partition: note.id, in: notes}
