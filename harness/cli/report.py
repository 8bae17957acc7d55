from pathlib import Path

import click

from harness.errors import BadInput


@click.command()
@click.argument("folders", nargs=-1, required=True, metavar="DIR...", type=click.Path(path_type=Path))
@click.option(
    "--format",
    "form",
    type=click.Choice(["terminal", "html", "markdown", "csv"]),
    default="terminal",
    metavar="FORMAT",
    help="terminal (the default), html, markdown or csv.",
)
def report(folders: tuple[Path, ...], form: str) -> None:
    """Print a saved result again, or what changed between several.

    \b
    nosql-harness report results/a --format markdown > verdict.md
    nosql-harness report results/a results/b
    """
    from harness import api
    from harness.cli.screen import output
    from harness.report import changes, csv, html, markdown, terminal

    results = [api.open_result(folder) for folder in folders]
    named = dict(zip(map(str, folders), results, strict=True))
    if len(results) > 1 and form in ("html", "csv"):
        raise BadInput(f"--format {form} shows one result. Name one folder, or use terminal or markdown.")
    if form == "terminal" and len(results) > 1:
        changes.show(named, output)
    elif form == "terminal":
        terminal.show(results[0], output)
    else:
        render = {"html": html.render, "markdown": markdown.render, "csv": csv.render}[form]
        text = changes.render(named) if len(results) > 1 else render(results[0])
        click.echo(text.encode(), nl=False)
