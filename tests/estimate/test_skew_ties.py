"""Where skew ties a record's place in an order to the size of a family, the estimate allows for that."""

import random
from collections import defaultdict
from dataclasses import replace

import numpy as np
import pytest
from pytest import approx

from harness.backends.registry import backend_named
from harness.data import Dataset, fanout
from harness.estimate.estimator import RUN, TODAY, estimator_of
from harness.estimate.requests import FetchRequests
from harness.estimate.steps import StepCardinality
from harness.plan.planner import plan_layout
from harness.plan.record_sets import RecordSet
from harness.study.entities import Path
from tests.estimate.support import explained, forecast
from tests.estimate.test_related_fields import loaded

POSTS = """
entities:
  group: {{count: {groups}, fields: {{title: word}}}}
  tag: {{count: {tags}, fields: {{name: word}}}}
  author: {{refs: {{group: {{each: 10}}}}, fields: {{name: name}}}}
  post:
    refs: {{author: {{each: {each}}}, tag: {{}}}}
    fields:
      day: {{sequence: 2026-01-01, every: 1d, created: true}}
      number: {{sequence: 1}}
      kind: {{between: 1..1000, distinct: 50}}
patterns:
  it: {{rate: 1, read: post, {pattern}}}
layouts:
  a:
    groups: {{of: group}}
    tags: {{of: tag}}
    authors: {{of: author}}
    posts: {{of: post, partition: {key}, order: -day, serves: it}}
"""
STORIES = """
entities:
  story:
    count: 1000
    production: 1_000_000
    fields:
      at: {{between: 2026-01-01T00:00:00..2026-04-11T00:00:00, created: true}}
      liked: {{count: likes}}
      shelf: {{one_of: [only]}}
  like: {{refs: {{story: {{each: 1..100}}}}}}
  comment:
    count: 100_000
    production: 100_000_000
    refs: {{story: {{pick: newest}}}}
    fields: {{sent: {{between: 2026-01-01T00:00:00..2026-04-11T00:00:00, created: true}}}}
patterns:
  it: {{rate: 1, {pattern}}}
layouts:
  a:
    stories: {{of: story, partition: shelf, order: -at, fields: ["*", liked], with: likes}}
    comments: {{of: comment, partition: {key}, order: -sent}}
"""


def posts(pattern, each="1..100", groups=100, tags=1, key="tag"):
    return loaded(POSTS.format(pattern=pattern, each=each, groups=groups, tags=tags, key=key))


def stories(pattern, key="story"):
    return STORIES.format(pattern=pattern, key=key)


def reached(study, *links, moment=RUN):
    """The records that the pattern `it` reads, and those at the end of each link from there."""
    pattern = study.patterns["it"]
    counts = StepCardinality(pattern, estimator_of(study).at(moment))
    records = RecordSet(pattern.entity, selection=pattern.selection)
    for name in links:
        records = records.to((records.entity.refs | records.entity.backs)[name])
    return [counts.members(each).mean for each in records.chain]


def requests(study):
    """Those of the first query of the pattern `it`, in production."""
    plan = plan_layout(study, study.layouts["a"], backend_named("cassandra").rules()).plans["it"]
    today = estimator_of(study).at(TODAY)
    return FetchRequests(plan.queries[0].lead, StepCardinality(plan.pattern, today), today).count


def authors_and_their_posts(study):
    pattern, post = study.patterns["it"], study.entities["post"]
    today, ref = estimator_of(study).at(RUN), post.refs["author"]
    counts, records = StepCardinality(pattern, today), RecordSet(post, selection=pattern.selection)
    sizes = today.family(ref.inverse, counts.viewpoint(records.to(ref)))
    return counts.members(records).mean, counts.members(records.to(ref)).mean, sizes.mean


@pytest.mark.parametrize(
    ("pattern", "expected"),
    [
        # Of 1,000 authors, 10 have each length. The first 5 days have 10 + 20 + ... + 50 posts.
        ("order: day, limit: 150", (150, 50, 98)),
        # Everyone has a post today, however few they have written.
        ("order: -day, limit: 150", (150, 150, 50.5)),
        ("where: {number: 91}", (100, 100, 95.5)),
        ("where: {number: 101}", (0, 0, 50.5)),
        ("range: {day: {last: 2d}}", (1990, 1000, 50.5)),
        # An author is met once, however many of the posts are theirs.
        ("fields: day", (50_500, 1000, 50.5)),
    ],
)
def test_the_authors_of_some_posts(pattern, expected):
    assert authors_and_their_posts(posts(f"by: tag, {pattern}")) == approx(expected, rel=0.05, abs=0.01)


def test_a_picked_number_is_one_that_only_some_authors_have_come_to():
    # Number n has 10 x (101 - n) posts, and is picked in proportion.
    sizes = 10 * np.arange(1, 101)
    assert reached(posts("by: [tag, number]")) == approx([sizes @ sizes / sizes.sum()], rel=0.01)


def test_an_author_has_a_given_number_only_after_that_many_posts():
    assert reached(posts("by: author, where: {number: 91}", key="author")) == approx([0.1], rel=0.05)


@pytest.mark.parametrize(("order", "days"), [("day", 14), ("-day", 1)])
def test_a_walk_meets_few_posts_at_the_old_end_and_many_at_the_new(order, days):
    # The first d days have 10 x d x (d + 1) / 2 posts, and today has 1,000. One in ten has the tag.
    key = "[tag, {bucket: day, every: 1d}]"
    study = posts(f"by: tag, order: {order}, limit: {100 if days > 1 else 30}", tags=10, key=key)
    assert requests(study) == approx(days, abs=0.6)


@pytest.mark.parametrize("seed", range(24))
def test_the_estimate_is_what_the_generated_posts_give(seed):
    rng = random.Random(seed)
    each = f"{{run: 1..{rng.choice([20, 60, 200])}, skew: {rng.choice(['zipf', 'uniform'])}}}"
    by, field = rng.choice(["tag", "author.group"]), rng.choice(["day", "number"])
    limit, width, descends = rng.choice([3, 10, 40]), rng.choice([0, 0, 2, 9]), rng.random() < 0.5
    cut = f"order: {'-' * descends}{field}, limit: {limit}"
    if width:
        cut = f"range: {{{field}: {width}{'d' * (field == 'day')}}}"
    study = posts(f"by: {by}, {cut}", each, groups=300, tags=100, key=by)

    post, data = study.entities["post"], Dataset(study, seed)
    indexes = np.arange(data.count(post))
    values = np.unique(data.values(Path(post, (), field), indexes), return_inverse=True)[1]
    authors = data.population.parents(post.refs["author"], indexes)
    keys = data.population.parents(post.refs["tag"], indexes) if by == "tag" else authors // 10
    groups = defaultdict(list)
    for index in np.random.default_rng(seed).permutation(indexes):  # Random ids break the ties.
        groups[keys[index]].append(index)
    groups = {key: np.array(members) for key, members in groups.items()}
    if width:
        near = ((groups[keys[picked]], values[picked]) for picked in rng.choices(indexes, k=2000))
        reads = [some[(values[some] >= low) & (values[some] < low + width)] for some, low in near]
    else:
        sign = -1 if descends else 1
        reads = [some[np.argsort(sign * values[some], kind="stable")[:limit]] for some in groups.values()]
    met = [np.unique(authors[read]) for read in reads]
    sizes = np.bincount(authors)[np.concatenate(met)]
    expected = np.mean([len(read) for read in reads]), np.mean([len(some) for some in met]), sizes.mean()
    assert authors_and_their_posts(study) == approx(expected, rel=0.1), (each, by, cut)


def test_one_authors_posts_share_a_value_as_often_as_any_others_do():
    study = posts("by: [author, kind]", each=50, key="author")
    post, data = study.entities["post"], Dataset(study, 0)
    kinds = np.reshape(data.column(post, "kind", np.arange(data.count(post))), (-1, 50))
    alike = (kinds[:, :, None] == kinds[:, None, :]).sum(axis=2).mean()
    assert [alike, *reached(study)] == approx([1 + 49 / 50] * 2, rel=0.02)
    assert len(set(kinds[0])) == len(np.unique(kinds)) == 50


@pytest.mark.parametrize(("order", "likes"), [("-liked", 98), ("liked", 3), ("-at", 50.5)])
def test_the_stories_with_the_most_likes_have_more_than_the_mean(order, likes):
    study = loaded(stories(f"read: story, by: shelf, order: {order}, limit: 50"))
    assert reached(study, "likes") == approx([50, 50 * likes], rel=0.02)


SUMS = """
entities:
  basket: {{count: 4000, fields: {{total: {{sum: lines.amount}}}}}}
  line: {{refs: {{basket: {{each: 1..40}}}}, fields: {{amount: {amount}}}}}
patterns:
  it: {{rate: 1, read: basket, by: [], order: {order}, limit: 200}}
layouts:
  a: {{baskets: {{of: basket}}, lines: {{of: line}}}}
"""


@pytest.mark.parametrize("order", ["total", "-total"])
@pytest.mark.parametrize(
    "amount", ["{between: 1..100}", "{between: -50..50}", "{between: -9..-1}", "{one_of: {1: 9, 100: 1}}"]
)
def test_a_sum_ranks_families_by_their_size_only_as_far_as_its_values_allow(amount, order):
    study = loaded(SUMS.format(amount=amount, order=order))
    line, data = study.entities["line"], Dataset(study, 0)
    indexes = np.arange(data.count(line))
    baskets = data.population.parents(line.refs["basket"], indexes)
    totals = np.bincount(baskets, data.column(line, "amount", indexes))
    taken = np.argsort(totals if order == "total" else -totals)[:200]
    assert reached(study, "lines")[1] / 200 == approx(np.bincount(baskets)[taken].mean(), rel=0.1, abs=0.5)


@pytest.mark.parametrize(
    ("order", "tags", "expected"),
    [
        ("author.name", 1, (150, 150 / 50.5 + 1, 50.5)),  # The last author's posts are cut off.
        # With n posts an author has one of ten tags unless none has it: 91% do, with 5.5 posts each.
        ("author.name", 10, (150, 150 / 5.5 + 1, 54.5)),
    ],
)
def test_an_order_by_the_parent_meets_few_parents(order, tags, expected):
    study = posts(f"by: tag, order: {order}, limit: 150", tags=tags)
    assert authors_and_their_posts(study) == approx(expected, rel=0.1)


@pytest.mark.parametrize(("limit", "likes"), [(50, 98), (None, 50.5)])
def test_rows_are_those_with_the_most_likes_only_if_the_server_applies_the_limit(limit, likes):
    study = loaded(stories("read: story, by: shelf, order: -liked, limit: 50, with: likes"))
    plan = plan_layout(study, study.layouts["a"], backend_named("cosmos").rules()).plans["it"]
    today, fetch = estimator_of(study).at(RUN), replace(plan.queries[0].lead, limit=limit)
    viewpoint = StepCardinality(plan.pattern, today).row_viewpoint(fetch)
    assert today.family(study.entities["story"].backs["likes"], viewpoint).mean == approx(likes, rel=0.02)


@pytest.mark.parametrize(
    ("selection", "ranks"),
    [
        ("order: -at, limit: 10", (0, 10)),
        ("order: -at, limit: 10, page: 3", (20, 30)),
        ("order: at, limit: 10", (990, 1000)),
    ],
)
def test_in_a_run_the_newest_stories_have_most_of_the_comments(selection, ranks):
    study = loaded(stories(f"read: story, by: shelf, {selection}"))
    share = np.diff(np.log1p(ranks))[0] / np.log1p(1000)
    assert reached(study, "comments")[1] == approx(100_000 * share, rel=0.03)


@pytest.mark.parametrize(
    ("selection", "count"), [("order: -at, limit: 10", 10), ("range: {at: {last: 1d}}", 10_000)]
)
def test_in_production_they_have_not_got_all_of_theirs_yet(selection, count):
    # By Zipf's law, a story's comments grow with the logarithm of how many stories have come since.
    logarithms = np.log1p(np.arange(1_000_000) + 0.5)
    so_far = 100e6 * logarithms[:count] / logarithms.sum()
    study = loaded(stories(f"read: story, by: shelf, {selection}"))
    assert reached(study, "comments", moment=TODAY) == approx([count, so_far.sum()], rel=0.03)


DAILY = "[story, {bucket: sent, every: 1d}]"


def test_a_story_gets_most_of_its_comments_on_its_first_day(tmp_path):
    result = explained(stories("read: comment, by: story", DAILY), tmp_path)
    # That is 100 x ln(10,001) / (ln(1,000,001) - 1) = 72 on average, and by chance more for some.
    assert 72 < forecast(result, "a").tables["comments"].partition_rows.worst < 144


def with_comments(count, pattern):
    return stories(pattern, DAILY).replace("production: 100_000_000", f"production: {count}")


def test_rare_comments_seldom_share_a_partition(tmp_path):
    # One story in 100 has a comment, and one in 200 of those has a second.
    result = explained(with_comments(10_000, "read: comment, by: story"), tmp_path)
    table = forecast(result, "a").tables["comments"]
    assert table.partitions == approx(9975, rel=0.01) and table.partition_rows.worst < 3


def test_a_story_with_no_comment_walks_every_bucket():
    # With one comment on average, 37% have none and ask 101 buckets. The others go back about 47 days.
    study = loaded(with_comments(1_000_000, "read: comment, by: story, order: -sent, limit: 1"))
    assert requests(study) == approx(0.37 * 101 + 0.63 * 47, rel=0.06)


@pytest.fixture(scope="module")
def played():
    """For 4,000 stories under each pick: its comments' ages in days."""
    rng, count = np.random.default_rng(0), 1_000_000
    # The stories came at even steps over 100 days. Rank r had the weight ln(1 + 1/r) while a story held it.
    each = 100e6 / np.log1p(np.arange(count)).sum()
    found = {}
    for pick in ("uniform", "newest"):
        ranks = fanout.ranks(pick, count, (np.arange(4000) + 0.5) / 4000) + 0.5
        held = (np.expm1(rng.uniform(0, np.log1p(r), rng.poisson(each * np.log1p(r)))) for r in ranks)
        found[pick] = [np.sort(rank - some) / count * 100 for rank, some in zip(ranks, held, strict=True)]
    return found


@pytest.mark.parametrize("pick", ["uniform", "newest"])
def test_reads_of_a_storys_comments_through_time(played, pick):
    def study(selection, key="story"):
        return loaded(stories(f"read: comment, by: story, pick: {pick}, {selection}", key))

    ages = played[pick]
    assert reached(study("fields: sent"), moment=TODAY) == approx([np.mean([*map(len, ages)])], rel=0.03)
    lately = np.mean([min(np.count_nonzero(each < 5), 20) for each in ages])
    assert reached(study("range: {sent: {last: 5d}}, limit: 20"), moment=TODAY) == approx([lately], rel=0.1)
    # A walk that cannot fill its limit asks all the buckets.
    walked = np.mean([1 + (each[19] if len(each) >= 20 else 100) for each in ages])
    assert requests(study("order: -sent, limit: 20", DAILY)) == approx(walked, rel=0.1)


def test_a_picked_comment_has_many_others_within_the_hour(played):
    pairs = [
        np.count_nonzero((each[:, None] >= each) & (each[:, None] - each < 1 / 24))
        for each in played["uniform"]
    ]
    expected = sum(pairs) / sum(map(len, played["uniform"]))
    study = loaded(stories("read: comment, by: story, range: {sent: 1h}"))
    assert reached(study, moment=TODAY) == approx([expected], rel=0.1)


THREADS = """
entities:
  note:
    count: 20_000
    refs: {{parent: {{to: note, as: replies, pick: {pick}}}}}
    fields: {{at: {{between: 2026-01-01T00:00:00..2026-04-11T00:00:00}}}}
patterns:
  it: {{rate: 1, read: note, by: [], order: {order}, limit: 400}}
layouts:
  a: {{notes: {{of: note}}}}
"""


@pytest.mark.parametrize("order", ["at", "-at"])
@pytest.mark.parametrize("pick", ["uniform", "zipf", "newest"])
def test_old_notes_have_more_replies_than_new_ones(pick, order):
    study = loaded(THREADS.format(pick=pick, order=order))
    indexes = np.arange(400) if order == "at" else np.arange(19_600, 20_000)
    sizes = Dataset(study, 0).population.family_sizes(study.entities["note"].refs["parent"], indexes)
    assert reached(study, "replies")[1] == approx(sizes.sum(), rel=0.1, abs=8)


def test_long_lists_leave_fewer_rows_with_a_match():
    text = POSTS.format(pattern="by: tag", each="{run: 1..100, skew: zipf}", groups=100, tags=20, key="tag")
    study = loaded(text[: text.index("    authors:")] + "    authors: {of: author, with: posts}")
    plan = plan_layout(study, study.layouts["a"], backend_named("cosmos").rules()).plans["it"]
    today, fetch = estimator_of(study).at(TODAY), plan.queries[0].lead
    sizes = np.arange(1, 101)
    has_the_tag = (1 - 0.95**sizes) @ np.log1p(1 / sizes) / np.log(101)
    rows = StepCardinality(plan.pattern, today).rows(fetch, fetch.predicates, today)
    assert rows.mean == approx(1000 * has_the_tag, rel=0.03)


def test_a_join_from_no_records_asks_nothing():
    study = posts("by: author, fields: tag.name", each="{run: 0..60, skew: zipf}", tags=1000, key="author")
    plan = plan_layout(study, study.layouts["a"], backend_named("cosmos").rules()).plans["it"]
    today = estimator_of(study).at(TODAY)
    [join] = [query.lead for query in plan.queries[1:]]
    count = FetchRequests(join, StepCardinality(plan.pattern, today), today).count
    assert join.gathered and count == approx(1 - np.log(2) / np.log(62), rel=0.01)
