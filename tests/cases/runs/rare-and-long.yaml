# Right: `split` wins, and the run does not stop early. One group in 250 has 2,950 members of 310 bytes, which is 900 KB and
# takes 146 RU to read. So a read of the whole group averages 0.996 + 0.58 = 1.58 RU, and `whole` needs 5,400 x 1.58 = 8,530
# RU/s, where `split` needs 5,000 + 400 x 4.3 = 6,720. A run that has met no such group would say 5,400 against 6,540.
entities:
  group: {count: 2000, production: 1000000, fields: {name: company}}
  member:
    refs: {group: {each: {min: 1, p50: 1, p99.6: 2, p99.61: 2900, max: 3000}}}
    fields: {bio: {text: 260}}
patterns:
  show: {rate: 5000, read: group, fields: [name]}
  roster: {rate: 400, read: group, with: [members]}
layouts:
  whole: {groups: {of: group, with: [members]}}
  split: {groups: {of: group}, members: {of: member, partition: group}}
