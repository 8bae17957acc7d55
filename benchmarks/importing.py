"""How long `import` takes on a wide schema, and how much memory it takes for a large dump."""

import os
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path
from typing import TextIO

from benchmarks.tools import COMMAND, Line, scratch, seconds_of

TABLES = 200
DUMP_BYTES = 10**9
_BLOCK = 10_000  # rows that are written at once

_COLUMNS = """
    id bigint PRIMARY KEY, parent bigint NOT NULL, other bigint, name varchar(80) NOT NULL, email text,
    status varchar(10) NOT NULL, amount numeric(10, 2), quantity int NOT NULL, active boolean NOT NULL,
    created timestamp NOT NULL, updated timestamp, description text
"""
_SHOP = """
CREATE TABLE customer (id bigint PRIMARY KEY, email text NOT NULL);
CREATE TABLE purchase (
    id bigint PRIMARY KEY, customer_id bigint NOT NULL REFERENCES customer (id), placed timestamp NOT NULL,
    total numeric(10, 2) NOT NULL, note text
);
"""


def wide_schema() -> str:
    """Each table has twelve columns and an index, and all but the first have two foreign keys."""
    statements = []
    for n in range(TABLES):
        statements += [f"CREATE TABLE t{n} ({_COLUMNS});", f"CREATE INDEX ON t{n} (created);"]
        for column, parent in (("parent", n // 3), ("other", n - 1)) if n else ():
            statements.append(f"ALTER TABLE t{n} ADD FOREIGN KEY ({column}) REFERENCES t{parent} (id);")
    return "\n".join(statements)


def write_dump(out: TextIO, *, copies: bool) -> None:
    """Every purchase has a note of its own, and every third a new customer: too many to keep in memory."""
    out.write(_SHOP + ("COPY purchase FROM stdin;\n" if copies else "INSERT INTO purchase VALUES\n"))
    form = (
        "{0}\t{1}\t2026-03-{2:02} 10:00:00\t{3}.50\t{4}\n"
        if copies
        else "({0},{1},'2026-03-{2:02} 10:00:00',{3}.50,'{4}'),\n"
    )
    written = start = 0
    while written < DUMP_BYTES:
        rows = (
            form.format(n, n // 3, n % 28 + 1, n % 500, f"note {n} " * 12)
            for n in range(start, start + _BLOCK)
        )
        written += out.write("".join(rows))
        start += _BLOCK
    out.write("\\.\n" if copies else f"({start},0,'2026-03-01 10:00:00',1,NULL);\n")


def _seconds_and_megabytes(dump: Path) -> tuple[float, float]:
    began = time.perf_counter()
    with subprocess.Popen([COMMAND, "import", dump], stdout=subprocess.DEVNULL) as process:
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise RuntimeError(f"`import` failed on {dump}")
    return time.perf_counter() - began, usage.ru_maxrss / 1000


def lines() -> Iterator[Line]:
    with scratch() as folder:
        (folder / "wide.sql").write_text(wide_schema(), "utf-8")
        seconds = seconds_of("import", folder / "wide.sql", tries=3)
        yield Line(f"`import` of {TABLES} tables", f"{seconds:.1f} s", target="10 s", met=seconds < 10)
        for form in ("COPY", "INSERT"):
            with (folder / "dump.sql").open("w", encoding="utf-8") as out:
                write_dump(out, copies=form == "COPY")
            seconds, megabytes = _seconds_and_megabytes(folder / "dump.sql")
            work = f"`import` of a 1 GB dump that is one {form}, in {seconds:.0f} s"
            yield Line(work, f"{megabytes:.0f} MB", target="500 MB", met=megabytes < 500)
