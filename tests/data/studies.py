"""Studies for the tests of the generator and of the check."""

from harness.study import StudySource, find_study, load_study

# Most of what the format can say, with writes of every kind on few records.
FORUM = """
question: Does every construct hold?
entities:
  user:
    count: 60
    fields:
      email: {faker: email, unique: true}
      nick: {faker: first_name, optional: 0.5}
      karma: {between: 0..10}
      team: {faker: city, distinct: 7}
      posted: {count: posts}
      spent: {sum: posts.price}
  badge:
    key: user
    refs: {user: {as: badge, each: 0..1}}
    fields: {color: color_name}
  card:
    refs: {user: {as: card, each: 0..1}}
    fields: {number: {between: 1..9999}}
  tag:
    count: 25
    key: name
    fields: {name: word, note: {text: 10..20}}
  post:
    refs: {user: {as: posts, each: {run: 0..12, skew: zipf}}}
    fields:
      day: {between: 2026-01-01..2026-01-04}
      closes: {after: day, by: 1d..3d}
      sent: {sequence: 2026-01-01T00:00:00, every: 1h}
      price: {between: 0.10..9.99}
      title: sentence
      signed: {snapshot: user.karma}
      labels: {set: {one_of: [a, b, c]}, size: 0..5}
      pinned: {one_of: [true, false]}
  tagging:
    key: [post, tag]
    refs: {post: {as: tags, each: 0..3}, tag: {as: posts, pick: zipf}}
  comment:
    count: 150
    refs: {user: {as: comments}, reply_to: {to: comment, as: replies, pick: newest}}
    fields: {body: {text: 5..30}}
  alert:
    refs: {user: {as: alerts, each: 1..3}}
    fields: {level: {between: 1..3}}
patterns:
  profile:
    rate: 1
    read: user
    fields: ["*", posted, spent]
    with: [badge, card, alerts, {posts: {order: -day, limit: 2, with: [tags]}}]
  login: {rate: 1, read: user, by: email}
  feed: {rate: 1, read: post, by: user.id, order: -day, limit: 3, fields: ["*", user.karma]}
  week: {rate: 1, read: post, by: user.team, range: {day: 1d..2d}, where: {pinned: true}}
  dearest: {rate: 1, read: post, by: [], order: -price, limit: 4}
  thread: {rate: 1, read: comment, with: [replies], pick: zipf}
  join: {rate: 1, create: user, with: [posts.tags, alerts]}
  award: {rate: 1, create: badge}
  revoke: {rate: 1, delete: badge}
  issue_card: {rate: 1, create: card}
  lose_card: {rate: 1, delete: card}
  publish:
    rate: 1
    create: post
    with: [tags]
    then: [{update: user, set: [{karma: {add: 2}}]}, {delete: user.alerts, where: {level: 1}}]
  label: {rate: 1, create: tagging}
  reply: {rate: 1, create: comment}
  rename: {rate: 1, update: user, set: [email, nick]}
  reprice: {rate: 1, update: post, set: [price, day], pick: newest}
  retitle: {rate: 1, update: user, set: [posts.title]}
  unpublish: {rate: 1, delete: post}
  drop_tag: {rate: 1, delete: tag}
layouts:
  copied:
    users:
      of: user
      fields: ["*", posted, spent]
      with: [badge, card, alerts, {posts: {order: -day, limit: 2}}]
    posts:
      of: post
      partition: [user.id, {bucket: day, every: 2d}]
      fields: ["*", user.karma]
      with: [{tags: {fields: [tag.note]}}]
    posts_by_id: {of: post, partition: [{constant: post}, {hash: id, shards: 4}]}
    counters: {of: user, fields: [posted]}
    tags: {of: tag}
    comments: {of: comment}
"""


def study(text):
    return load_study(StudySource("test", "test.yaml", text))


def bundled(name, scale=1.0):
    return load_study(find_study(name, scale))


def of_entities(entities, patterns=None):
    """A study of these entities, written in YAML's flow style, with one collection for each."""
    first = next(iter(entities))
    patterns = patterns or {"get": f"read: {first}"}
    lines = ["question: Is the data right?", "entities:"]
    lines += [f"  {name}: {{{text}}}" for name, text in entities.items()]
    lines += ["patterns:", *(f"  {name}: {{rate: 1, {text}}}" for name, text in patterns.items())]
    lines += ["layouts:", "  plain:", *(f"    {name}_rows: {{of: {name}}}" for name in entities)]
    return study("\n".join(lines))
