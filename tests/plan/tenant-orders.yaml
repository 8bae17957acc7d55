# Orders are stored by their user's team, which the caller knows. Half of them have been sent before.
# Right: the row itself refuses those, so each order is stored once.
entities:
  team: {count: 5, fields: {name: word}}
  user: {count: 20, refs: {team: {to: team}}, fields: {name: word}}
  order: {refs: {user: {each: 2}}, fields: {total: {between: 1..9}}}
patterns:
  place: {rate: 1, create: order, by: user.team, if: absent, misses: 0.5}
layouts:
  a:
    teams: {of: team}
    users: {of: user}
    orders: {of: order, partition: user.team}
