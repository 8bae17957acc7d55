"""A multi-tenant dump in which the obvious reading of nearly every figure is wrong.

Ids start again in each tenant, so account 1 is two accounts. The rows come in two statements, with their
columns in different orders, and their text looks like syntax. Worked out from `TICKETS`:

- Tenant 1 has 3 accounts and 30 tickets, and tenant 2 has 1 and 10.
- The accounts have 25, 5, 0 and 10 tickets. By `account_id` alone the largest would have 35.
- 30 of 40 tickets have no assignee, although the first column of that key is never null.
- No `state` is null: a quarter are the text 'NULL', 60% are 'open', and 15% something that no query names.
- One account in four has a badge, and none can have two.
- The log covers 1,000 s. Two spellings of one read have 150,000 and 50,000 calls, so 200 a second.
"""

import pytest

from tests.importers.support import imported, written

# Tenant, id, account, assignee and state.
TICKETS = [
    (tenant, n + 1, account, 1 if n % 4 == 0 else None, "NULL" if n < 10 else "open" if n < 34 else "secret")
    for n, (tenant, account) in enumerate([(1, 1)] * 25 + [(1, 2)] * 5 + [(2, 1)] * 10)
]
BODY = "x'),(9,9);\n-- é\nCREATE TABLE y (z int);"  # 40 bytes, in 39 characters
INSERTED = BODY.replace("'", "''")
COPIED = "é" * 20
DUMP = """
CREATE TABLE tenant (id int NOT NULL);
CREATE TABLE account (tenant_id int NOT NULL, id int NOT NULL);
CREATE TABLE badge (tenant_id int NOT NULL, account_id int NOT NULL);
CREATE TABLE ticket (tenant_id int NOT NULL, id int NOT NULL, account_id int NOT NULL, assignee_id int,
    state text, body text);
INSERT INTO tenant VALUES (1), (2);
INSERT INTO account VALUES (1, 1), (1, 2), (1, 3), (2, 1);
INSERT INTO badge VALUES (2, 1);
INSERT INTO ticket VALUES {};
COPY ticket (body, state, assignee_id, account_id, id, tenant_id) FROM stdin;
{}
\\.
ALTER TABLE tenant ADD PRIMARY KEY (id);
ALTER TABLE account ADD PRIMARY KEY (tenant_id, id), ADD FOREIGN KEY (tenant_id) REFERENCES tenant;
ALTER TABLE badge ADD PRIMARY KEY (tenant_id, account_id), ADD FOREIGN KEY (tenant_id) REFERENCES tenant,
    ADD FOREIGN KEY (account_id, tenant_id) REFERENCES account (id, tenant_id);
ALTER TABLE ticket ADD PRIMARY KEY (tenant_id, id), ADD FOREIGN KEY (tenant_id) REFERENCES tenant,
    ADD FOREIGN KEY (tenant_id, account_id) REFERENCES account,
    ADD FOREIGN KEY (tenant_id, assignee_id) REFERENCES account;
CREATE UNIQUE INDEX one_open ON ticket (tenant_id, account_id) WHERE state = 'new';
""".format(
    ", ".join(
        f"({t}, {n}, {a}, {who or 'NULL'}, '{state}', '{INSERTED}')" for t, n, a, who, state in TICKETS[:20]
    ),
    "\n".join(
        "\t".join(map(str, [COPIED, state, who or "\\N", a, n, t])) for t, n, a, who, state in TICKETS[20:]
    ),
)
LOG = """calls,query
150000,SELECT * FROM ticket WHERE tenant_id = $1 AND account_id = $2 AND state = 'open'
50000,"select t.* from ticket t where 'open' = t.state and (t.account_id = $1 and t.tenant_id = $2)"
30000,SELECT body FROM ticket WHERE id = $1 AND tenant_id = $2
2000,SELECT t.id FROM ticket t JOIN account a ON a.tenant_id = t.tenant_id AND a.id = t.assignee_id \
WHERE a.tenant_id = $1 AND a.id = $2
"""


@pytest.fixture
def found(tmp_path, no_suggestions):
    dump, log = written(tmp_path, helpdesk_sql=DUMP, log_csv=LOG)
    return imported(dump, queries=log, period="1000s")


def test_the_figures(found):
    tenant, account, badge, ticket = found.entities.values()
    assert tenant["production"] == 2
    assert account["refs"]["tenant"]["each"] == {"min": 1, "p50": 1, "p99": 3, "max": 3, "mean": 2}
    assert ticket["refs"]["tenant"]["each"] == {"min": 10, "p50": 10, "p99": 30, "max": 30, "mean": 20}
    assert "for each account: p50 5, p99 25, max 25 (62% of all)" in found.text
    assert ticket["refs"]["assignee"]["optional"] == 0.75 and "optional" not in ticket["refs"]["account"]
    assert ticket["fields"]["state"] == {"one_of": {"open": 60, "state_1": 25, "state_2": 15}}
    assert ticket["fields"]["body"]["text"] == 40
    assert (badge["key"], badge["refs"]) == (
        "account",
        {"account": {"as": "badge", "each": {"p75": 0, "max": 1}}},
    )
    assert ticket["key"] == ["tenant", "id"] and "unique" not in ticket
    assert found.omits("ticket.tenant_id", "in several keys") and len(found.omissions) == 1


def test_the_patterns(found):
    assert list(found.yaml["patterns"].values()) == [
        {"rate": 200, "read": "ticket", "by": "account", "where": {"state": "open"}},
        {"rate": 30, "read": "ticket", "fields": "body"},
        {"rate": 2, "read": "ticket", "by": "assignee", "fields": "id"},
    ]
