# A clerk is in its own row, and in the list of its boss, which is in the same collection.
# Right: only one of the writers that race makes each clerk busy.
entities:
  clerk: {count: 12, refs: {boss: {to: clerk, as: staff}}, fields: {name: name, state: {one_of: [idle]}}}
patterns:
  call: {rate: 1, update: clerk, if: {state: idle}, set: {state: busy}}
layouts:
  only:
    clerks: {of: clerk, with: staff}
