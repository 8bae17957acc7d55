# A post stores a score that is worked out from its votes. A counter could not tell the score what it has come to.
# Right: however busy a post is, its votes stay in a plain column, and each score is twice the votes. That holds too
# where a vote comes with a comment. A comment's reach is a copy in another row, which a race can leave stale.
entities:
  post: {count: 2, fields: {votes: {between: 0..0}, score: {formula: votes * 2}}}
  comment: {refs: {post: {each: 2}}, fields: {weight: {between: 1..9}, reach: {formula: weight * post.votes}}}
patterns:
  vote: {rate: 50, update: post, set: {votes: {add: 1}}}
  comment: {rate: 1, create: comment, then: {update: post, set: {votes: {add: 1}}}}
layouts:
  stored:
    posts: {of: post, fields: [votes, score]}
    comments: {of: comment, partition: post}
  in_comments:
    posts: {of: post}
    comments: {of: comment, partition: post, fields: [weight, reach]}
