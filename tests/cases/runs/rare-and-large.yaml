# Right: `split` wins, and the run does not stop early. One mail in 250 has 900 KB, which takes 145.9 RU to read and 625 to
# write. So a read of the whole mail averages 0.996 + 0.58 = 1.58 RU, and `whole` needs 7,900 + 150 x 8.4 = 9,160 RU/s,
# where `split` needs 5,000 + 150 x 13.7 = 7,060. The first rounds may meet no such mail, and would say the opposite.
entities:
  mail:
    count: 2000
    production: 1000000
    fields:
      subject: {text: 100}
      attachment: {text: 900KB, optional: 0.996}
patterns:
  show: {rate: 5000, read: mail, fields: [subject]}
  send: {rate: 150, create: mail}
layouts:
  whole: {mails: {of: mail}}
  split:
    mails: {of: mail, fields: [subject]}
    files: {of: mail, fields: [attachment]}
