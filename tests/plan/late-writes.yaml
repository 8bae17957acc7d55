# A write is planned for a row that a rival moves first. With two states, half of all moves keep their key.
# Right: no write fails, and each ticket has one whole row, though the note that a condition compares is null.
entities:
  ticket:
    count: 3
    fields:
      state: {one_of: [open, shut]}
      title: catch_phrase
      note: {one_of: [seen], optional: 0.5}
patterns:
  flip: {rate: 1, update: ticket, set: [state, title]}
  mark: {rate: 1, update: ticket, set: note, if: unchanged}
layouts:
  only:
    tickets: {of: ticket, partition: state, scan: true}
