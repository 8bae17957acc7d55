# Cassandra refuses an index on anything that holds a duration. Right: the plans do without, and are correct.
entities:
  album: {count: 20, fields: {title: word, gaps: {list: {between: 1s..5s}, size: 1..3}}}
  track: {refs: {album: {each: 3}}, fields: {lasts: {between: 30s..9m}}}
patterns:
  track: {rate: 1, read: track}
layouts:
  only:
    albums: {of: album, with: tracks, index: [tracks, gaps], scan: true}
