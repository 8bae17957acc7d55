"""The templates. Every value that goes into one is escaped."""

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from harness import wording
from harness.backends.registry import backend_named
from harness.report.blocks import printable

COLOURS = 8  # as many as the style sheet has

TEMPLATES = Environment(
    loader=PackageLoader("harness.report"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    finalize=lambda value: printable(value) if type(value) is str else value,
)
TEMPLATES.globals["say"] = wording
TEMPLATES.globals["notation"] = lambda database: backend_named(database).notation
TEMPLATES.filters["colour"] = lambda number: Markup("c{}").format(number % COLOURS)
