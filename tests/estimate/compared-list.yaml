# A member of a map is changed only `IF` the whole map is as it was read, so the write sends all of it.
# Right: 100 notes of 100 + 16 + 8 bytes, and 16 for their lengths, are 13.7 KB. Reading that takes 4 units and
# sending it 14, which makes 18. The changed note alone would take 1.
entities:
  board: {count: 20, fields: {name: word}}
  note:
    refs: {board: {each: 100}}
    fields: {text: {text: 100}, likes: {between: 1..9, type: bigint}}
patterns:
  like: {rate: 1, update: note, by: [id, board], set: {likes: {add: 1}}}
layouts:
  nested: {boards: {of: board, with: notes}}
