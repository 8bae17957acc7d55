# Two purges can find the same member. Its notes and its badge share its partition, and its team stores a count.
# Right: a member is taken out of the count once, and nothing of it is left.
entities:
  team: {count: 2, fields: {name: word, size: {count: members}}}
  member: {refs: {team: {each: 20}}, fields: {level: {one_of: [junior, senior]}}}
  badge: {refs: {member: {each: 0..1}}, fields: {title: word}}
  note: {refs: {member: {each: 0..3}}, fields: {text: word}}
patterns:
  purge: {rate: 1, delete: member, by: team, where: {level: junior}}
layouts:
  shared:
    teams: {of: team, fields: [name, size]}
    members: {of: member, scan: true}
    badges: {of: badge, partition: member, in: members}
    notes: {of: note, partition: member, in: members}
