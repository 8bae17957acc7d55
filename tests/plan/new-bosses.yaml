# Right: when someone gets a new boss, their staff's copy of the boss's boss changes too, and so on downwards.
entities:
  person: {count: 40, refs: {boss: {to: person, as: staff}}, fields: {name: name}}
patterns:
  move: {rate: 1, update: person, set: boss}
  rename: {rate: 1, update: person, set: name}
  chain: {rate: 1, read: person, fields: [boss.name, boss.boss.name, boss.boss.boss.name]}
layouts:
  two_up: {people: {of: person, fields: ["*", boss.boss.name], index: boss, scan: true}}
  three_up: {people: {of: person, fields: ["*", boss.name, boss.boss.boss.name], index: boss, scan: true}}
