import json
import shutil

import pytest

import harness
from tests.command import CASES
from tests.command import harness as command
from tests.export.support import DATABASES, HOSTILE, code_of, exported, words_of

NAMES = CASES / "cosmos" / "names.yaml"


def test_the_users_own_names_and_key_path():
    text = command("export", NAMES, "--layout", "a", "--format", "bicep").stdout
    assert "name: 'productMeta'" in text and "paths: ['/type']" in text
    [database] = json.loads(harness.explain(NAMES).ddl)
    assert [(c["id"], c["partitionKey"]["paths"]) for c in database["containers"]] == [
        ("productMeta", ["/type"])
    ]
    assert 'CREATE TABLE a."productMeta" (\n    type text,' in harness.export(NAMES, format="CQL").text


def test_a_disqualified_layout_is_refused_with_the_reason():
    done = command("export", "tenants", "--layout", "by_tenant", "--format", "terraform", code=2)
    assert not done.stdout
    assert "over 20 GB" in done.stderr and "`hierarchy`" in done.stderr and "--force" in done.stderr
    forced = harness.export("tenants", layout="by_tenant", format="terraform", force=True)
    warning, advice = forced.warnings
    assert "only 500 keys" in advice
    assert (
        "disqualified" in warning
        and "over 20 GB" in warning
        and f"WARNING: {warning}" in words_of(forced.text)
    )
    assert "dynamic scaling" in words_of(forced.text)


def test_the_winner_is_the_default_and_a_loser_is_named_one():
    assert harness.export("tenants", format="bicep").layout == "hierarchy"
    assert "hierarchy wins on cost" in harness.export("tenants", format="bicep", layout="joined").warnings[0]


@pytest.mark.parametrize(
    ("study", "options", "message"),
    [
        ("customers", {"format": "arm"}, "no format `arm`. Use one of `bicep`, `terraform`, `cql`"),
        ("customers", {}, "--format is missing. Use one of `bicep`"),
        ("customers", {"format": "bicep", "layout": "embeded"}, "`embedded`, `referenced`, `colocated`"),
        ("customers", {"format": "bicep", "target": "cassandra"}, "Use --format cql"),
        ("customers", {"format": "bicep", "layouts": "a"}, "Did you mean `layout`"),
        ("tenants", {"format": "cql", "layout": "hierarchy"}, "in `hierarchy`, .*hierarch"),
        ("hotels", {"format": "cql"}, "no one layout wins. Choose a --layout among `denormalized`"),
        ("nothing.yaml", {"format": "cql"}, "no file or bundled study"),
    ],
)
def test_bad_input(study, options, message):
    with pytest.raises(harness.BadInput, match=message):
        harness.export(study, **options)


def test_a_joins_key_says_whose_it_is():
    words = words_of(exported("feed", "on_write", "bicep"))
    assert "FROM c WHERE c.author_id = @key (deferred) @key: the id of follow.followee 3." in words
    assert "timelines: one for each post and each value of author.followers.follower.id" in words


def test_a_layout_with_no_plan_does_not_hold_up_another(tmp_path):
    (tmp_path / "two.yaml").write_text(
        """
        entities: {user: {count: 10, fields: {city: city}}}
        patterns: {near: {rate: 1, read: user, by: city}}
        layouts: {by_id: {users: {of: user}}, by_city: {users: {of: user, partition: city}}}
        """
    )
    assert "PRIMARY KEY (city, id)" in exported(tmp_path / "two.yaml", "by_city", "cql")
    with pytest.raises(harness.BadInput, match="scan: true"):
        exported(tmp_path / "two.yaml", "by_id", "cql")


@pytest.mark.parametrize("format", DATABASES)
def test_no_text_leaves_its_comment(format):
    text = exported(HOSTILE, "system", format)
    assert all(line.isprintable() for line in text.split("\n"))
    assert "DROP KEYSPACE" in words_of(text)
    assert not any(words in code_of(text) for words in ("DROP", "evil", "break"))
    assert format != "cql" or not any(sign in words_of(text) for sign in ("/*", "*/"))


def test_a_result_of_the_first_release_has_no_throughput_to_give(tmp_path):
    shutil.copy(CASES.parent / "verdict" / "format-1.json", tmp_path / "result.json")
    assert "param throughput int" in harness.export(tmp_path, format="bicep").text
    with pytest.raises(harness.BadInput, match=r"the result is of Cosmos DB.*--format bicep or terraform"):
        harness.export(tmp_path, format="cql")


def test_a_manual_container_is_first_deployed_with_the_partitions_that_were_priced(tmp_path):
    """Created at 8,000 RU/s it would get two partitions, and its one key only 4,000."""
    hot, mild = tmp_path / "hot.yaml", tmp_path / "mild.yaml"
    text = """
        deployment: {mode: manual}
        entities: {banner: {count: 1, production: 1, fields: {city: city}}}
        patterns: {show: {rate: RATE, read: banner, by: id}}
        layouts: {plain: {banners: {of: banner}}}
        """
    hot.write_text(text.replace("RATE", "8000"))
    template = harness.export(hot, format="bicep").text
    assert "throughput: containersExist ? 8000 : 6000" in template
    assert "\nparam containersExist bool\n" in template  # With no default, nobody can miss the question.
    assert "= var.containers_exist ? 8000 : 6000" in harness.export(hot, format="terraform").text
    (tmp_path / "main.bicep").write_text(template)
    assert "rate: 8000" in harness.import_study(tmp_path / "main.bicep").text
    mild.write_text(text.replace("RATE", "6000"))
    assert "containersExist" not in harness.export(mild, format="bicep").text
