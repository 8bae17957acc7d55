import harness
from tests.command import CASES


def case(name, target="cassandra", change=("", ""), tmp_path=None):
    """The explanation of a study in `cases/`, with one piece of its text changed if need be."""
    file = next(CASES.glob(f"*/{name}.yaml"))
    if change[0]:
        assert change[0] in file.read_text()
        return explained(file.read_text().replace(*change), tmp_path, target)
    return harness.explain(file, target=target)


def explained(text, folder, target="cassandra", **options):
    (folder / "study.yaml").write_text(text)
    return harness.explain(folder / "study.yaml", target=target, **options)


def warned(result, kind):
    return {name for warning in result.warnings if warning.kind == kind for name in warning.layouts}


def messages(result, kind):
    return [warning.message for warning in result.warnings if warning.kind == kind]


def forecast(result, layout):
    return result.layouts[layout].design.forecast
