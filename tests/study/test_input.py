"""Files as people save them, and files that no one should be made to wait for."""

import json
import random
import re
import resource
import subprocess
import sys
import unicodedata
from dataclasses import asdict

import pytest
from ruamel.yaml import YAML

from harness.errors import BadInput
from harness.study import StudySource, bundled_studies, find_study, load_study
from tests.study.studies import fault, faults, load, outline, text

CUSTOMERS = find_study("customers").text


def test_a_source_survives_json():
    source = find_study("customers", 0.5, {"address.each": "9"})
    assert StudySource(**json.loads(json.dumps(asdict(source)))) == source
    assert (source.name, source.file) == ("customers", "customers.yaml")


def test_a_file_wins_over_a_bundled_name_but_a_folder_does_not(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "orders").mkdir()
    (tmp_path / "hotels").write_text("mine")
    assert (find_study("orders").file, find_study("hotels").text) == ("orders.yaml", "mine")


@pytest.mark.parametrize(
    ("content", "told"),
    [
        ("a: 1\nb: é".encode("latin-1"), "shop.yaml:2: the file is not UTF-8"),
        (CUSTOMERS.encode("utf-16"), "shop.yaml:1: the file is not UTF-8"),
        (CUSTOMERS.encode("utf-16-le"), "save the file as UTF-8"),
        pytest.param(b"#" * 2_100_000, "2 MB at most", id="too large"),
    ],
    ids=["latin-1", "utf-16", "utf-16-le", "large"],
)
def test_unreadable_files(tmp_path, content, told):
    (tmp_path / "shop.yaml").write_bytes(content)
    with pytest.raises(BadInput, match=told):
        load_study(find_study(tmp_path / "shop.yaml"))


def test_what_is_not_a_study(tmp_path):
    with pytest.raises(BadInput, match="Did you mean `customers`"):
        find_study("custmers")
    with pytest.raises(BadInput, match="cannot be read"):
        find_study(tmp_path)
    with pytest.raises(BadInput, match="--scale"):
        find_study("customers", scale=float("nan"))


@pytest.mark.parametrize(
    "save",
    [
        lambda clean: "\ufeff" + clean.replace("\n", "\r\n"),
        lambda clean: clean.replace("\n", "\r"),
        lambda clean: "---\n" + clean.replace("5000000", "5_000_000").replace("1..4", "1 .. 4") + "...\n",
        lambda clean: json.dumps(YAML(typ="safe").load(clean), indent="\t"),
    ],
    ids=["windows", "mac", "markers", "json"],
)
def test_ways_of_saving_change_nothing(tmp_path, save):
    (tmp_path / "shop.yaml").write_bytes(save(CUSTOMERS).encode())
    assert outline(load_study(find_study(tmp_path / "shop.yaml"))) == outline(load(CUSTOMERS))


@pytest.mark.parametrize(
    "name", ["no", "on", "null", "true", "2024", "1e3", "Straße", "顧客", "select", "a b/c"]
)
def test_any_text_is_a_name(name):
    study = load(
        f"entities: {{{name}: {{count: 1, key: {name}, fields: {{{name}: word}}}}}}\n"
        f"patterns: {{{name}: {{rate: 1, read: {name}, by: {name}}}}}\n"
        f"layouts: {{{name}: {{{name}: {{of: {name}, partition: {name}, serves: {name}}}}}}}"
    )
    collection = study.layouts[name].collections[name]
    assert (collection.entity.name, collection.partition[0].name, collection.serves) == (name, name, (name,))
    assert outline(study)


def test_an_accent_is_the_same_however_it_is_encoded():
    study = load(text({"café": "{count: 1}"}, unicodedata.normalize("NFD", "read: café")))
    assert study.patterns["p"].entity.name == "café"


def test_an_own_key_wins_over_a_merged_one_and_a_blank_one_unsets_it():
    entities = {"a": "&a {count: 1, production: 9, growth: 2}", "b": "{count: 3, <<: *a, production: ~}"}
    b = load(text(entities)).entities["b"]
    assert (b.count, b.production, b.growth) == (3, None, 2)


@pytest.mark.parametrize(
    ("old", "new", "told"),
    [
        ("    count: 2000", "\tcount: 2000", ":5: this line has a tab"),
        ("count: 2000", "count:\xa02000", ":5: this line has a no-break space"),
        ("by: id", "by: \u201cid\u201d", ":31: \u201cid\u201d is in curly quotes"),
        ("      city: city\n", "      city: city\n" * 2, ":18: `city` is already given on line 17"),
        ("[phone, addresses, password]", "[phone, addresses", "from line 40"),
        ("by: id", "by: *id", ":31: `*id` has no anchor"),
        ("by: id", "by: &a [*a]", ":31: `*a` has no anchor"),
        ("by: id", "by: !!python/name:os.getcwd", ":31: a study takes no YAML tags"),
        ("by: id", 'by: "\\e[2Jid"', ":31: customer has no field or ref `\\x1b[2Jid`"),
        ("by: id", "by: {id: 1}", ":31: `by` takes the caller's values"),
        ("rate: 900", "rate: .nan", ":29: `.nan` is not a number"),
        ("    rate: 900\n", "", ":28: a pattern needs `rate`"),
        ("question:", "```yaml\nquestion:", ":1: this is a Markdown fence"),
        ("question:", "locale: de_DEE\nquestion:", "Did you mean `de_DE`?"),
        ("layouts: ", "---\nlayouts: ", "a second YAML document"),
        ("by: id", 'by: "\\UFFFFFFFF"', "Check its escapes"),
        ("question:", "%YAML 1.9\n---\nquestion:", "not valid YAML"),
        ("entities:", "entitys:", "Did you mean `entities`?"),
        (CUSTOMERS, "# nothing\n", ":1: the study is empty"),
        (CUSTOMERS, "- a\n", ":1: a study must be a mapping"),
    ],
    ids=lambda text: text[:12],
)
def test_slips_are_named(old, new, told):
    assert told in fault(CUSTOMERS.replace(old, new))


def test_all_faults_are_told_together_and_nothing_that_follows_from_them():
    slips = {
        "production:": "prodution:",
        "phone_number": "phone_numbr",
        "customer: {as: password": "custmer: {as: password",
        "    by: id": "    by: emial",
        "[phone, addresses,": "[phone, adresses,",
        "partition: id, with": "partition: idd, with",
    }
    broken = CUSTOMERS
    for old, new in slips.items():
        broken = broken.replace(old, new)
    assert [re.findall(r":(\d+):.*Did you mean `(.*)`", line) for line in faults(broken)] == [
        [("6", "production")],
        [("11", "phone_number")],
        [("22", "customer")],
        [("31", "email")],
        [("40", "addresses")],
        [("44", "id")],
    ]


def test_a_fault_behind_an_alias_is_told_once():
    hotels = find_study("hotels").text.replace("partition: poi.name", "partition: poi.nme")
    assert fault(hotels).endswith("poi has no field or ref `nme`. Did you mean `name`?")


def test_a_million_customers_are_within_the_limits():
    assert load(CUSTOMERS, scale=500).entities["customer"].count == 1_000_000


def test_no_slip_of_the_hand_gives_a_traceback():
    rng = random.Random(1)
    texts = [find_study(name).text for name in bundled_studies() if name != "hotels"]
    texts.append(
        text(pattern="create: line, then: {update: order, where: {day: $order.day}, set: {status: a}}")
    )
    odd = ["", "[]", "{}", "~", "0", "-1", "1e999", "a.b", "$", "-", "[[a]]", "{a: b}", "1..", '"*"', "id"]
    refused = 0
    for _ in range(150):
        tokens = re.split(r"([\w.$-]+)", rng.choice(texts))
        tokens[rng.randrange(1, len(tokens), 2)] = rng.choice(rng.choice([odd, tokens[1::2]]))
        try:
            load("".join(tokens))
        except BadInput as error:
            refused += 1
            assert all(re.match(r"shop\.yaml:\d+: .", line) for line in str(error).split("\n"))
    assert refused > 75


def test_past_a_limit_the_refusal_is_quick_and_small():
    laughs = "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}, *a{n}]\n" for n in range(30))
    doubling = {
        f"e{n + 1}": f"{{count: 1, key: [a, b], refs: {{a: {{to: e{n}, as: x}}, b: {{to: e{n}}}}}}}"
        for n in range(40)
    }
    wide = ", ".join(f"f{n}: uuid4" for n in range(499))
    cases = {
        "aliases written out": laughs,
        "nest over 40 deep": "[" * 100_000,
        "the limit is 100,000,000": CUSTOMERS.replace("count: 2000", "count: 1e12"),
        "16 values at most": text({"e0": "{count: 1}"} | doubling),
        "8 levels deep": text({"a": "{count: 1, refs: {a: }}"}, "read: a, with: a" + ".a" * 5000),
        "columns": text(
            {"a": f"{{count: 1, fields: {{{wide}}}}}"}, collections={f"c{n}": "of: a" for n in range(300)}
        ),
        "10,000 at most": text({"a": "{count: 1, fields: {x: {faker: binary, length: 1e12}}}"}),
        "no template": text({"a": '{count: 1, fields: {x: {faker: email, domain: "{{binary}}"}}}'}),
        "too long": text(
            {"a": "{count: 1, fields: {x: {faker: text, max_nb_chars: 5, ext_word_list: [abcdefg]}}}"}
        ),
    }
    script = (
        "import json, sys\n"
        "from harness.errors import BadInput\n"
        "from harness.study import StudySource, load_study\n"
        "for text in json.load(sys.stdin):\n"
        "    try: print(load_study(StudySource('a', 'a', text)).name)\n"
        "    except BadInput as error: print(repr(error))\n"
    )

    def cap():
        resource.setrlimit(resource.RLIMIT_AS, (1024**3, 1024**3))
        resource.setrlimit(resource.RLIMIT_CPU, (20, 20))

    child = subprocess.run(
        [sys.executable, "-c", script],
        input=json.dumps(list(cases.values())),
        capture_output=True,
        text=True,
        preexec_fn=cap,
    )
    assert child.returncode == 0, child.stderr
    for told, message in zip(cases, child.stdout.splitlines(), strict=True):
        assert told in message
