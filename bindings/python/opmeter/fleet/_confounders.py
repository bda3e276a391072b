"""What else than its operators differs between the two sides of a comparison."""

import math
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from .._results import Json
from ._cohorts import SETUP, Side, Stratum
from ._statistics import FEWEST_IN_STRATUM, FEWEST_PROCESSES, weight_of

Sides = tuple[Side, Side]
_NOTICEABLE = 0.1  # Of the processes.


def _shares(amounts: Mapping[Any, float]) -> dict[Any, float]:
    total = sum(amounts.values())
    return {key: amount / total for key, amount in amounts.items()} if total > 0 else {}


def _moved(a: Mapping[Any, float], b: Mapping[Any, float]) -> float:
    """The share of one that would have to move for it to be spread as the other is."""
    a, b = _shares(a), _shares(b)
    return math.fsum(abs(a.get(key, 0) - b.get(key, 0)) for key in {*a, *b}) / 2


def shared_strata(sides: Sides) -> dict[Stratum, float]:
    """Each one's weight. Those too small for a variance count only if there is no other."""
    a, b = (side.processes_by("stratum") for side in sides)
    shared = [one for one in a if one in b]
    sound = [one for one in shared if min(a[one], b[one]) >= FEWEST_IN_STRATUM]
    return _shares({one: weight_of(a[one], b[one]) for one in sound or shared})


class Mix(NamedTuple):
    """Of input shapes, over all of which a recording has its operators' means."""

    effect: float  # B's mean latency over A's, if each shape took as long on both sides.
    moved: float  # The share of the time that went to other shapes.

    @property
    def allowance(self) -> float:
        """For an operator's log-ratio. Its time may go with the square of an input's length."""
        return max(2 * abs(math.log(self.effect)), self.moved)


def _size_class(shape: str | None) -> tuple[int, ...]:
    """Each input's size, rounded up to a quarter of an octave as the recorder rounds it."""
    sizes = (math.prod(map(int, re.findall(r"\d+", one))) for one in (shape or "").split(","))
    steps = ((size, 1 << max((size - 1).bit_length() - 3, 0)) for size in sizes)
    return tuple(-(-size // step) * step for size, step in steps)


def _by_size_class(shapes: list[Json]) -> list[Json]:
    classes: dict[tuple[Any, ...], list[Json]] = defaultdict(list)
    for row in shapes:
        classes[row["stratum"], _size_class(row["shape"])].append(row)

    def mean_of(rows: list[Json]) -> float:
        timed = {number: row["share"] for number, row in enumerate(rows) if row["mean_ns"]}
        return math.fsum(
            share * rows[number]["mean_ns"] for number, share in _shares(timed).items()
        )

    return [
        {
            "stratum": stratum,
            "shape": sizes,
            "share": sum(row["share"] for row in rows),
            "mean_ns": mean_of(rows),
        }
        for (stratum, sizes), rows in classes.items()
    ]


def mix_of(sides: Sides, strata: Mapping[Stratum, float]) -> Mix:
    # Once a process has size classes, it differs from the next in which shapes have names.
    has_classes = any(
        (row["shape"] or "").startswith("(like ") for side in sides for row in side.shapes
    )
    costs: dict[Stratum, dict[Any, float]] = defaultdict(dict)
    runs: list[dict[Stratum, dict[Any, float]]] = [defaultdict(dict), defaultdict(dict)]
    for number, side in enumerate(sides):
        for row in _by_size_class(side.shapes) if has_classes else side.shapes:
            runs[number][row["stratum"]][row["shape"]] = row["share"]
            if row["mean_ns"]:
                costs[row["stratum"]].setdefault(row["shape"], row["mean_ns"])
    logarithm = moved = 0.0
    for stratum, weight in strata.items():
        known = costs[stratum]
        usual = math.fsum(known.values()) / len(known) if known else 1
        a, b = (
            {shape: share * known.get(shape, usual) for shape, share in _shares(one).items()}
            for one in (runs[0][stratum], runs[1][stratum])
        )
        if a and b:
            logarithm += weight * math.log(sum(b.values()) / sum(a.values()))
            moved += weight * _moved(a, b)
    return Mix(math.exp(logarithm), moved)


def changes(sides: Sides, strata: Mapping[Stratum, float], within: list[str]) -> Iterator[Json]:
    """The parts of the set-up that are spread differently, each with its processes by value."""
    for name in SETUP:
        a, b = (side.processes_by(name, strata or None) for side in sides)
        if name not in within and _moved(a, b) > _NOTICEABLE:
            yield {"name": name, "a": a, "b": b}


def are_few_hosts(sides: Sides, strata: Mapping[Stratum, float]) -> bool:
    """The processes of a host share its load, so they do not show how much hosts differ."""
    a, b = (side.processes_by("host", strata) for side in sides)
    return min(len(a), len(b)) < FEWEST_PROCESSES and _moved(a, b) > _NOTICEABLE
