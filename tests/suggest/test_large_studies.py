"""In a study of many entities, each choice is costed on the part that it bears on."""

import json

from tests.suggest.test_cures import first, suggested

READ_TOGETHER, OFTEN_CHANGED = range(0, 20, 2), range(1, 20, 2)


def departments():
    """Twenty kinds of order, all of one company, each with three lines.

    Right: an order that is mostly read with its lines embeds them, for 1 RU against 1 + 2.9. One of 20 KB
    whose lines mostly change does not, since a change would cost over 22 RU against 10. No style that is
    applied throughout gives that, and eight tries on the whole study cannot mend ten of them.
    """
    entities, patterns = {"company": {"count": 5, "fields": {"name": "company"}}}, {}
    for n in (*READ_TOGETHER, *OFTEN_CHANGED):
        is_read = n in READ_TOGETHER
        terms = {"text": "100" if is_read else "20KB"}
        entities[f"order{n}"] = {
            "count": 50,
            "refs": {"company": {"as": f"orders{n}"}},
            "fields": {"terms": terms},
        }
        entities[f"line{n}"] = {
            "refs": {"order": {"to": f"order{n}", "as": "lines", "each": 3}},
            "fields": {"quantity": {"between": "1..9"}},
        }
        patterns[f"get{n}"] = {"rate": 1000 if is_read else 1, "read": f"order{n}", "with": "lines"}
        change = {"update": f"line{n}", "by": ["id", "order"], "set": "quantity"}
        patterns[f"change{n}"] = {"rate": 1 if is_read else 300, **change}
    return f"entities: {json.dumps(entities)}\npatterns: {json.dumps(patterns)}\n"


def test_each_of_many_entities_gets_the_choice_that_suits_it(tmp_path):
    layouts, _ = suggested(departments(), "cosmos", tmp_path)
    embedding = {each["of"] for each in first(layouts).values() if "with" in each}
    assert embedding == {f"order{n}" for n in READ_TOGETHER}
