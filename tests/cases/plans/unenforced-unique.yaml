# Cosmos. Right: `plain` is as cheap as any, but it reads for the address and then writes, so two sign-ups at once can both
# take it. That disqualifies it. `keyed` and `unique_key` have the database refuse the second.
question: Which layouts keep an email address unique?
entities:
  user:
    count: 100
    production: 100_000
    fields: {email: {faker: email, unique: true}, name: name}
patterns:
  get: {rate: 1000, read: user}
  sign_up: {rate: 0.1, create: user, if: {absent: email}}
layouts:
  plain:
    users: {of: user, index: [email]}
  keyed:
    users: {of: user}
    emails: {of: user, partition: email, fields: []}
  unique_key:
    users: {of: user, partition: {constant: all}, unique: [[email]]}
