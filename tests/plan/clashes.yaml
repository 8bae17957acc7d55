# Each member's row has its team, with that team's fans. So a new team's members, who are fans of other teams,
# change the rows of those teams' members. Reading them can show fans of the very team that is to be created.
# Right: such a create is refused, and is no error. About half are.
entities:
  team: {count: 3, fields: {name: word}}
  member:
    refs: {team: {each: 3}, favourite: {to: team, as: fans}}
    fields: {name: name}
patterns:
  found: {rate: 1, create: team, with: members, if: absent, misses: 0.5}
layouts:
  only:
    teams: {of: team, with: {members: {fields: [favourite.id]}}}
    members: {of: member, with: {team: {with: fans}}}
