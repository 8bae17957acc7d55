"""Imports as the API does, and gives the study both as plain YAML and as the harness loads it."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from ruamel.yaml import YAML

import harness
from harness.study import StudySource, load_study

SAMPLES = Path(__file__).with_name("samples")


@dataclass
class Outcome:
    text: str
    omissions: list[str]

    @cached_property
    def yaml(self):
        return YAML(typ="safe").load(self.text)

    @cached_property
    def study(self):
        return load_study(StudySource("imported", "imported.yaml", self.text))

    @property
    def entities(self):
        return self.yaml["entities"]

    @property
    def current(self):
        return self.yaml["layouts"]["current"]

    @property
    def patterns(self):
        """Without their names and rates."""
        return [
            {key: value for key, value in each.items() if key != "rate"}
            for each in self.yaml["patterns"].values()
        ]

    def omits(self, *words):
        return any(all(word in line for word in words) for line in self.omissions)

    def saved(self, folder):
        (folder / "imported.yaml").write_text(self.text, "utf-8")
        return folder / "imported.yaml"


def imported(*sources, **options):
    found = harness.import_study(*sources, **options)
    return Outcome(found.text, found.omissions)


def written(folder, **texts):
    """`schema_sql="..."` writes schema.sql. Gives the paths."""
    paths = [folder / ".".join(name.rsplit("_", 1)) for name in texts]
    for path, text in zip(paths, texts.values(), strict=True):
        path.write_text(text, "utf-8")
    return paths
