# A score orders two lists, so each point moves a row within each of two partitions.
# Right: every list has each player once, with all of the player's points.
entities:
  player: {count: 2, fields: {name: name, league: {one_of: [north]}, score: {between: 0..0}}}
patterns:
  point: {rate: 1, update: player, set: {score: {add: 1}}}
layouts:
  only:
    players: {of: player}
    overall: {of: player, partition: {constant: all}, order: -score}
    by_league: {of: player, partition: league, order: -score}
