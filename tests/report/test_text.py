"""The terminal, Markdown and CSV, and what changed between results."""

import csv
import io
import re
import subprocess
import sys
from dataclasses import replace

import pytest
from markdown_it import MarkdownIt

from harness import wording
from harness.analysis.result import load
from harness.report import changes, explain, markdown, terminal
from harness.report import csv as csv_report
from tests.report.samples import HOSTILE, designs_of, hostile, printed, unmeasured
from tests.verdict import made
from tests.verdict.test_result import SAVED


@pytest.fixture(scope="module")
def saved():
    return load(SAVED)


def test_the_terminal_fits_a_first_screen_and_ends_with_the_verdict(saved):
    text = printed(terminal.show, saved)
    lines = text.splitlines()
    assert len(lines) <= 32
    assert all(len(line) <= 80 and line == line.rstrip() for line in lines)
    assert text.index("the mix") < text.index("embedded wins on charge")
    figures = saved.layouts["referenced"].patterns["get_customer"]
    row = next(line for line in lines if line.startswith("  referenced")).split()
    expected = [3, figures.charge_per_op, figures.projected_charge_per_op, figures.latency_ms.p50]
    assert [float(cell) for cell in row[1:5]] == pytest.approx(expected, rel=0.005)


def test_a_measured_charge_is_shown_beside_the_modelled_one_and_an_unknown_one_not_at_all():
    labels = printed(terminal.show, made.result(made.AZURE, embedded=made.layout())).splitlines()[4].split()
    assert labels[:4] == ["measured", "measured", "modelled", "projected"]
    assert "RU" not in printed(terminal.show, made.result(made.EMULATOR, embedded=made.layout()))


def test_a_threshold_that_was_not_judged_is_on_the_terminal():
    text = made.SOURCE.text + "\nthresholds: {p99_ms: 5}"
    result = made.result(made.SIMULATOR, text=text, embedded=made.layout())
    assert "The p99_ms of the mix was not judged" in printed(terminal.show, result)


def test_a_run_that_measured_nothing_renders_everywhere():
    result = unmeasured()
    for text in (printed(terminal.show, result), markdown.render(result)):
        assert "No winner" in text and "Interrupted" in text and "could not be loaded" in text
    assert len(csv_report.render(result).splitlines()) == 1
    assert "No winner" in changes.render({"a": result, "b": result})


@pytest.mark.parametrize("kind", ["cosmos", "cassandra"])
def test_explain_shows_all_of_a_large_study_in_80_columns(kind):
    designs = designs_of("hotels", kind)
    text = printed(explain.show_designs, designs)
    assert max(map(len, text.splitlines())) <= 80
    squeezed = "".join(text.split())
    for design in designs.values():
        for name, pattern in design.patterns.items():
            assert name in squeezed
            assert all("".join(request.text.split()) in squeezed for request in pattern.requests)
    for words in ("crosses partitions", "not atomic", "added to the key", "a month"):
        assert words in " ".join(text.split())


def test_the_terminal_and_explain_import_no_html_stack_and_no_driver():
    code = "import sys; from harness.report import changes, explain, terminal; print(*sys.modules)"
    modules = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert not {"jinja2", "markupsafe", "gevent", "locust", "cassandra", "azure"} & set(modules.split())


def test_hostile_text_stays_text_on_a_terminal():
    result = hostile(made.SIMULATOR)
    designs = {name: layout.design for name, layout in result.layouts.items()}
    for show, what in (
        (terminal.show, result),
        (explain.show_designs, designs),
        (changes.show, {HOSTILE: result}),
    ):
        text = printed(show, what, width=2000)
        assert "[/bold][link=x]:smile:" in text
        assert not {"\x1b", "\x07", "\u202e"} & set(text)


def test_hostile_text_stays_text_in_markdown():
    result = hostile(made.CASSANDRA)
    parser = MarkdownIt("commonmark").enable(["table", "strikethrough"])
    for text in (markdown.render(result), changes.render({HOSTILE: result, "b": unmeasured()})):
        tokens = parser.parse(text)
        inline = [child for token in tokens for child in token.children or ()]
        assert {child.type for child in inline} == {"text", "strong_open", "strong_close"}
        assert not any(token.type in ("html_block", "fence") for token in tokens)
        assert any("<img src=x onerror=alert(1)> | **b**" in child.content for child in inline)
        assert not any("@team" in child.content or "://" in child.content for child in inline)


def test_markdown_has_the_verdict_first_and_a_row_for_each_figure(saved):
    text = markdown.render(saved)
    assert text.splitlines()[2].startswith("**embedded wins on charge.**")
    assert text.count("| referenced |") == 5  # three patterns, the mix and the bill
    assert "    nosql-harness compare customers" in text


def test_csv_has_plain_numbers_and_leaves_the_unknown_empty(saved):
    rows = list(csv.DictReader(io.StringIO(csv_report.render(saved))))
    assert len(rows) == 12
    assert (rows[0]["layout"], rows[0]["standing"], rows[0]["charge_is"]) == (
        "embedded",
        "winner",
        "modelled",
    )
    assert (
        float(rows[0]["latency_ms_p50"]) == saved.layouts["embedded"].patterns["get_customer"].latency_ms.p50
    )
    unknown = csv_report.render(made.result(made.EMULATOR, embedded=made.layout()))
    assert {row["charge_per_op"] for row in csv.DictReader(io.StringIO(unknown))} == {""}


def test_no_csv_cell_is_a_formula():
    cells = [
        cell for row in csv.reader(io.StringIO(csv_report.render(hostile(made.SIMULATOR)))) for cell in row
    ]
    assert any(cell.startswith("'=1+1") for cell in cells)
    assert not any(cell.startswith(tuple("=+-@\t\r")) for cell in cells)


def test_changes_say_what_differs_in_the_study_the_settings_and_the_figures():
    before = made.result(made.CASSANDRA, embedded=made.layout(), referenced=made.layout(2))
    text = made.SOURCE.text.replace("each: 1..4", "each: 1..40")
    layouts = {"embedded": made.layout((3, 1, 1)), "referenced": made.layout(2), "colocated": made.layout(9)}
    after = made.result(replace(made.CASSANDRA, version="5.1"), text=text, **layouts)
    after.settings.seed = 7
    said = " ".join(printed(changes.show, {"old": before, "new": after}).split())
    for words in (
        "run 1 is old: embedded wins",
        "run 2 is new: referenced wins",
        "seed: 0 (run 1); 7 (run 2)",
        "Apache Cassandra 5.1",
        "added line 14: customer: {as: addresses, each: 1..40}",
        "embedded: get_customer service ms",
        "colocated: the mix requests - 1",
    ):
        assert words in said
    assert "embedded: create_customer" not in said
    change = re.search(r"get_customer service ms \S+ \S+ \(\+(\d+)%\)", said)
    assert int(change[1]) == pytest.approx(200, abs=4)


def test_changes_leave_out_figures_that_cannot_be_compared(saved):
    text = changes.render({"a": saved, "b": made.result(made.CASSANDRA, embedded=made.layout())})
    assert "| charge |" not in text and "p99" not in text
    assert "units differ" in text


@pytest.mark.parametrize(
    ("words", "value", "expected"),
    [
        (wording.number, None, "-"),
        (wording.number, 0.0004321, "0.000432"),
        (wording.number, 9.996, "10.0"),
        (wording.number, 12345.6, "12,346"),
        (wording.brief, 100, "100"),
        (wording.percent, 0.00002, "0.002%"),
        (wording.percent, 0.999, "over 99%"),
        (wording.size, 1_048_400, "1 MB"),
    ],
)
def test_a_number_in_words_never_rounds_to_nothing_or_to_all(words, value, expected):
    assert words(value) == expected
