# A line may be changed only while its order is open.
# Right: where the lines are in the order's row, the write tests that itself. Apart, it can only be read first.
entities:
  order: {count: 20, fields: {status: {one_of: [open, closed]}}}
  line: {refs: {order: {each: 1..3}}, fields: {quantity: {between: 1..9}}}
patterns:
  amend: {rate: 1, update: order, set: [lines], if: {status: open}, misses: 0.3}
  close: {rate: 1, update: order, set: {status: closed}}
layouts:
  embedded:
    orders: {of: order, with: lines}
  apart:
    orders: {of: order}
    lines: {of: line, partition: order}
