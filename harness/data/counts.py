"""Shares a mix of operations among rounds."""

from collections.abc import Mapping


def in_round(each_round: Mapping[str, float], number: int) -> dict[str, int]:
    """Each pattern's whole operations in one round, counted from 0, given how many it has on average.

    Fractions carry over to later rounds, so the rarest pattern too gets its exact share in the end.

    >>> [in_round({"get": 2.6, "put": 0.4}, number) for number in range(2)]
    [{'get': 3, 'put': 0}, {'get': 2, 'put': 1}]
    """
    return {name: round(mean * (number + 1)) - round(mean * number) for name, mean in each_round.items()}


def split_counts(counts: Mapping[str, int], rounds: int) -> list[dict[str, int]]:
    """Rounds that add up to `counts`, and differ by at most one operation of a pattern."""
    each_round = {name: count / rounds for name, count in counts.items()}
    return [in_round(each_round, number) for number in range(rounds)]
