"""Random studies with skew and time in them, whose run is as large as production."""

import json

from harness.study import StudySource

BUCKETS = ["1d", "5d", "1w", "1mo"]


def study(random):
    """Groups have members, who write posts, each of which has a tag."""
    longest = random.choice([20, 60, 150, 400])
    posts = {"run": f"{random.randint(0, 2)}..{longest}", "skew": random.choice(["zipf", "zipf", "uniform"])}
    if posts["skew"] == "uniform":
        posts["run"] = f"1..{min(longest, 60)}"
    time = random.choice(
        [
            {"between": f"2026-01-01T00:00:00..2026-0{random.randint(2, 7)}-01T00:00:00"},
            {"sequence": "2026-01-01T00:00:00", "every": random.choice(["2h", "7h"])},
        ]
    )
    entities = {
        "group": {"count": random.randint(8, 15), "fields": {"title": "word"}},
        "tag": {"count": random.choice([20, 150]), "fields": {"name": "word"}},
        "member": {
            "refs": {"group": {"each": {"run": "2..14", "skew": random.choice(["zipf", "uniform"])}}},
            "fields": {"name": "name", "about": {"text": random.choice(["20..200", "500..3000"])}},
        },
        "post": {
            "refs": {"member": {"each": posts}, "tag": {"pick": random.choice(["zipf", "uniform"])}},
            "fields": {
                "at": time,
                "state": {"one_of": ["live"] * random.randint(1, 6) + ["draft"]},
                "score": {"between": random.choice(["1..100", "0.00..9.99"])},
                "body": {"text": random.choice(["10..60", "50..400"])},
            },
        },
    }
    patterns = dict(random.sample(list(_patterns(random).items()), 7))
    layouts = dict(random.sample(list(_layouts(random).items()), 2))
    patterns = {name: {"rate": 1} | pattern for name, pattern in patterns.items()}
    document = {"entities": entities, "patterns": patterns, "layouts": layouts}
    return StudySource("skewed", "skewed.yaml", json.dumps(document))


def _patterns(random):
    def limited():
        return {"order": random.choice(["-at", "-at", "at"]), "limit": random.choice([3, 10, 30])}

    def pick():
        return {"pick": random.choice(["uniform", "newest"])}

    return {
        "latest": {"read": "post", "by": "member"} | limited(),
        "profile": {"read": "member", "with": [{"posts": limited()}]},
        "history": {"read": "post", "by": "member"},
        "drafts": {"read": "post", "by": "member", "where": {"state": "draft"}},
        "low": {"read": "post", "by": "member", "where": {"score": "1..5"}},
        "stretch": {"read": "post", "by": "member", "range": {"at": random.choice(["1d", "2d..20d"])}},
        "tagged": {"read": "post", "by": "tag", "fields": ["body", "member.name"]} | limited(),
        "with_tags": {"read": "post", "by": "member", "fields": ["body", "tag.name"]} | limited(),
        "roster": {"read": "group", "with": [{"members": {"with": [{"posts": limited()}]}}]},
        "one": {"read": "post", "by": ["id", "member", "at"], "fields": ["*", "tag.name"]} | pick(),
        "write": {"create": "post"},
        "edit": {"update": "post", "by": ["id", "member", "at"], "set": ["body"]} | pick(),
        "rename": {"update": "member", "set": ["name"]},
    }


def _layouts(random):
    def bucket():
        return {"bucket": "at", "every": random.choice(BUCKETS)}

    common = {"groups": {"of": "group"}, "tags": {"of": "tag"}, "members": {"of": "member"}}
    common["rosters"] = {"of": "member", "partition": "group", "fields": []}
    by_member = {"of": "post", "partition": "member", "order": "-at"}
    by_tag = {"of": "post", "partition": "tag", "order": "-at"}
    shards = {"hash": "id", "shards": 3}
    return {
        "plain": common | {"posts": by_member, "by_tag": by_tag},
        "bucketed": common
        | {
            "posts": by_member | {"partition": ["member", bucket()]},
            "by_tag": by_tag | {"partition": ["tag", bucket()]},
        },
        "sharded": common | {"posts": by_member | {"partition": ["member", shards]}, "by_tag": by_tag},
        "copied": common | {"posts": by_member, "by_tag": by_tag | {"fields": ["*", "member.name"]}},
        "embedded": common | {"members": {"of": "member", "with": ["posts"]}, "by_tag": by_tag},
    }
