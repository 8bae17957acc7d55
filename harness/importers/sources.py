"""Tells what kind each source is, and has them all read into one catalog."""

import re
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import unquote

from harness.errors import BadInput
from harness.importers.catalog import Catalog, Omissions
from harness.importers.files import SourceFile
from harness.importers.lexing import dialect_of
from harness.importers.sql.connecting import SQL_SCHEMES, parse_url

_OPENING = 300_000  # characters, by which a file's kind is told
_SUFFIXES = {".cql": "cql", **dict.fromkeys([".bicep", ".tf", ".json", ".jsonl", ".ndjson"], "items")}
_IN_FOLDERS = {*_SUFFIXES, ".sql", ".ddl", ""}
_SCHEMES = {"cassandra": "cql", "http": "items", "https": "items", **dict.fromkeys(SQL_SCHEMES, "live")}
_FAMILIES = {"cql": "Cassandra", "items": "Cosmos DB"}
# The first bytes of files that hold a database in a form that only its own tools read.
_ARCHIVES = {
    b"PGDMP": "pg_dump's own format. Turn it into SQL with `pg_restore -f dump.sql`",
    b"PK\x03\x04": "a zip archive. Unpack it, and name the files in it",
    b"TAPE": "a backup of SQL Server. Restore it, and give the database's URL",
    b"BZh9": "compressed with bzip2. Unpack it",
    b"\xfd7zXZ": "compressed with xz. Unpack it",
    b"\x28\xb5\x2f\xfd": "compressed with zstd. Unpack it",
}
_USABLE = (
    "Give CREATE TABLE statements in SQL or CQL, a SQLite file, JSON items, or a container's definition."
)


@contextmanager
def located(sources: Sequence[str]) -> Iterator[list[SourceFile | str]]:
    """Each source as a file that can be read twice, or as a URL. A folder stands for the files in it."""
    with TemporaryDirectory() as scratch:
        found: list[SourceFile | str] = []
        for number, source in enumerate(dict.fromkeys(sources)):
            label = unquote(source.removeprefix("sqlite:///")) if source.startswith("sqlite:///") else source
            path = Path("/dev/stdin" if label == "-" else label).expanduser()
            if re.match(r"[\w+]+://", label):
                found.append(label)
            elif re.search(r"(AccountKey|password|pwd)=", label, re.IGNORECASE):
                raise BadInput("A source is a connection string. Give a URL, and its key in the environment.")
            elif path.is_dir():
                files = [
                    SourceFile(each, str(each))
                    for each in sorted(path.iterdir(), key=_in_order)
                    if each.is_file()
                ]
                found += [file for file in files if file.suffix in _IN_FOLDERS and file.path.name[0] != "."]
            elif path.exists() and not path.is_file():
                copy = Path(scratch, str(number))
                with SourceFile(path, label).binary() as pipe, copy.open("wb") as out:
                    shutil.copyfileobj(pipe, out)
                found.append(SourceFile(copy, "stdin" if label == "-" else label))
            else:
                found.append(SourceFile(path, label))
        yield found


def _in_order(path: Path) -> list[str]:
    """Migration 10 comes after migration 9."""
    return [part.zfill(20) if part.isdecimal() else part for part in re.split(r"(\d+)", path.name)]


def label_of(source: SourceFile | str) -> str:
    """A URL is named without its user and its options."""
    return Path(source.label).name if isinstance(source, SourceFile) else re.sub(r"[^/]*@|\?.*", "", source)


def read_catalog(sources: Sequence[SourceFile | str], dialect: str | None, omissions: Omissions) -> Catalog:
    if not sources:
        raise BadInput(f"There is no file to import. {_USABLE}")
    kinds = {source: _kind(source, dialect) for source in sources}
    families = {_FAMILIES.get(kind, "SQL"): source for source, kind in kinds.items() if kind}
    if len(families) > 1:
        which = " and ".join(f"{label_of(source)} is {family}" for family, source in families.items())
        raise BadInput(f"One study starts from one database, but {which}. Import them one at a time.")
    catalog = _read(kinds, omissions)
    if not catalog.tables:
        names = ", ".join(each.label if isinstance(each, SourceFile) else label_of(each) for each in sources)
        raise BadInput(
            "\n".join([*omissions.lines()[:20], f"{names}: there is no table or item to import. {_USABLE}"])
        )
    return catalog


def _kind(source: SourceFile | str, dialect: str | None) -> str:
    """A dialect, `items`, `live` or `sqlite file`; or nothing for a script that might be in any dialect."""
    if isinstance(source, str):
        scheme = re.split(r"[+:]", source)[0].lower()
        if scheme not in _SCHEMES:
            raise BadInput(
                f"A source's URL starts with one of {', '.join(f'{each}://' for each in _SCHEMES)}."
            )
        return _SCHEMES[scheme]
    with source.binary() as stream:
        start = stream.read(16)
    if start == b"SQLite format 3\0":
        return "sqlite file"
    for magic, what in _ARCHIVES.items():
        if start.startswith(magic):
            raise BadInput(f"{source.label}: the file is {what}.")
    opening = source.text(_OPENING)
    if "\0" in opening[:100]:
        raise BadInput(f"{source.label}: the file is not text. If it is a script, save it again as UTF-8.")
    if source.suffix in _SUFFIXES:
        return _SUFFIXES[source.suffix]
    return "items" if re.match(r"\s*(\[\s*)?\{", opening) else dialect or dialect_of(opening) or ""


def _read(kinds: dict[SourceFile | str, str], omissions: Omissions) -> Catalog:
    """Each reader is imported on use, with the libraries that only it needs."""
    files = [source for source in kinds if isinstance(source, SourceFile)]
    urls = [source for source in kinds if isinstance(source, str)]
    kind = next(filter(None, kinds.values()), "postgres")
    if kind == "items":
        from harness.importers.cosmos.accounts import read_account

        return read_account(files, urls, omissions)
    if kind == "cql":
        from harness.importers.cassandra.keyspaces import read_keyspaces

        return read_keyspaces(files, urls, omissions)
    if {"live", "sqlite file"}.isdisjoint(kinds.values()):
        from harness.importers.sql.script_files import read_scripts

        return read_scripts(files, kind, omissions)
    if len(kinds) > 1:
        raise BadInput(
            "A SQL database has its whole schema, so it is the only source. Put queries in --queries."
        )
    if files:
        from harness.importers.sql.sqlite_files import read_sqlite

        return read_sqlite(files[0], omissions)
    url = parse_url(urls[0])
    from harness.importers.sql.live import read_database

    return read_database(url, omissions)
