"""What a sweep varies: its values as numbers, and in words."""

from typing import Literal, Self

from pydantic import BaseModel

from harness.study import Study
from harness.study.fields import Several, Text
from harness.units import KB, MB
from harness.wording import brief

TOTAL_RATE = "rate"


class Parameter(BaseModel):
    name: str  # as `--vary` has it
    noun: str  # what follows a value in a sentence: "orders a customer"
    singular: str | None = None
    unit: Literal["bytes", "count"] = "count"

    @classmethod
    def of(cls, name: str, study: Study) -> tuple[Self, float]:
        """With its value in a study that was loaded with it. A range counts as its mean."""
        match name.split("."):
            case [pattern, "rate"]:
                return cls(name=name, noun=f"{pattern} a second"), study.patterns[pattern].rate
            case [entity, "count"]:
                return cls(name=name, noun=f"{entity} records"), study.entities[entity].count or 0
            case [entity, "each"]:
                owner = study.entities[entity].owner
                assert owner and owner.each
                article = "an" if owner.target.name[0].lower() in "aeio" else "a"
                many, one = (f"{child} {article} {owner.target}" for child in (owner.inverse.name, entity))
                return cls(name=name, noun=many, singular=one), owner.each.mean
        entity, field, _ = name.split(".")
        source = study.entities[entity].fields[field].source
        assert isinstance(source, Text | Several)
        mean = (source.low + source.high) / 2
        if isinstance(source, Text):
            return cls(name=name, noun=f"of {entity}.{field}", unit="bytes"), mean
        return cls(name=name, noun=f"items in {entity}.{field}", singular=f"item in {entity}.{field}"), mean

    def amount(self, value: float) -> str:
        if self.unit == "count":
            return brief(value)
        size, name = (MB, "MB") if value >= MB else (KB, "KB") if value >= KB else (1, "B")
        return f"{brief(value / size)} {name}"


OF_TOTAL_RATE = Parameter(name=TOTAL_RATE, noun="operations a second")
