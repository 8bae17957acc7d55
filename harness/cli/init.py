import json
import shlex
from pathlib import Path

import click

from harness.errors import BadInput


@click.command()
@click.argument("file", type=click.Path(path_type=Path), default="study.yaml")
def init(file: Path) -> None:
    """Write a starter study to FILE (study.yaml)."""
    starter = Path(__file__).with_name("starter.yaml").read_text(encoding="utf-8")
    try:
        with file.open("x", encoding="utf-8") as new:
            new.write(starter)
    except OSError as error:
        raise BadInput(f"{file}: cannot be written ({error.strerror}). Name another file.") from None
    click.echo(f"Wrote {file}. Edit it, or try it as it is: nosql-harness compare {shlex.quote(str(file))}")


@click.command()
def schema() -> None:
    """Print a study's JSON Schema, for editors."""
    from harness.study import json_schema

    click.echo(json.dumps(json_schema(), indent=1))
