"""Resolves the width of a bucket, and the type that it is stored as."""

import re
from dataclasses import replace

from harness.study.buckets import CALENDAR, Bucket, StoredAs
from harness.study.entities import Path
from harness.study.fields import NUMBERS
from harness.study.parsing import amounts
from harness.study.parsing.document import Word
from harness.study.parsing.faults import Fault, advice
from harness.units import DAY_S


def bucket_of(path: Path, word: Word, every: Word, stored: StoredAs | None = None) -> Bucket:
    type = path.field.type
    if type.name not in (*NUMBERS, "date", "timestamp"):
        raise Fault(word, f"`{word}` is of type {type.declared}, which has no buckets. Use `hash` for it.")
    if path.computation:
        raise Fault(word, f"`{word}` is computed, or within another field. Cut a plain field instead.")
    if type.name in NUMBERS:
        if stored not in (None, "bigint"):
            raise Fault(word, f"`{word}` is a number, so its bucket is one too. Remove `type`.")
        bucket = Bucket(amounts.distance(every, type), "numbers")
    elif every.isalpha():
        if every not in CALENDAR:
            raise Fault(every, f"`{every}` is no period of the calendar. {advice(every, CALENDAR)}")
        bucket = CALENDAR[every]
    elif months := re.fullmatch(r"(\d+) ?mo", every):
        bucket = Bucket(amounts.whole(every.part(months[1])), "months")
    else:
        bucket = Bucket(amounts.distance(every, type) * (DAY_S if type.name == "date" else 1), "seconds")
    if bucket.width <= 0:
        raise Fault(every, "a bucket has no width. Give `every` more than 0.")
    bucket = replace(bucket, stored=stored or bucket.stored)
    if "date" in (bucket.stored, type.name) and bucket.unit == "seconds" and bucket.width % DAY_S:
        raise Fault(every, f"a date cannot tell buckets of `{every}` apart. Use whole days, or a timestamp.")
    return bucket
