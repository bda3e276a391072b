"""Welch's test over strata, and Holm's correction."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from scipy.special import stdtr, stdtrit

LEVEL = 0.05
FEWEST_PROCESSES = 5
FEWEST_IN_STRATUM = 2  # For a variance.


class Sample(NamedTuple):
    """Of one figure from each process."""

    size: int
    mean: float
    variance: float


def weight_of(a: float, b: float) -> float:
    """Of a stratum, by its processes on each side: the best, if their spread is the same."""
    return a * b / (a + b)


@dataclass(frozen=True)
class Difference:
    """B less A. The error is unknown with too few processes."""

    a: float
    b: float
    sizes: tuple[int, int]
    error: float | None = None
    degrees: float = 1

    @property
    def value(self) -> float:
        return self.b - self.a

    def margin(self) -> float | None:
        if self.error is None:
            return None
        return self.error * float(stdtrit(self.degrees, 1 - LEVEL / 2))

    def p_value(self, allowance: float) -> float | None:
        """For a difference that is larger than `allowance`, either way."""
        if self.error is None:
            return None
        beyond = max(abs(self.value) - allowance, 0)
        if self.error == 0:
            return 0 if beyond > 0 else 1
        return 2 * float(stdtr(self.degrees, -beyond / self.error))


def difference(strata: Iterable[tuple[Sample, Sample]]) -> Difference | None:
    """Each stratum compares like with like, and has the same weight on both sides."""
    shared = list(strata)
    sound = [pair for pair in shared if min(side.size for side in pair) >= FEWEST_IN_STRATUM]
    used = sound or shared
    if not used:
        return None
    weights = [weight_of(a.size, b.size) for a, b in used]
    shares = [(weight / sum(weights), pair) for weight, pair in zip(weights, used, strict=True)]
    a, b = (math.fsum(share * pair[side].mean for share, pair in shares) for side in (0, 1))
    sizes = sum(pair[0].size for pair in used), sum(pair[1].size for pair in used)
    if not sound or min(sizes) < FEWEST_PROCESSES:
        return Difference(a, b, sizes)
    terms = [
        (share**2 * one.variance / one.size, one.size) for share, pair in shares for one in pair
    ]
    variance = math.fsum(term for term, _ in terms)
    spread = math.fsum(term**2 / (size - 1) for term, size in terms)
    return Difference(a, b, sizes, math.sqrt(variance), variance**2 / spread if spread else 1)


def holm(p_values: Sequence[float]) -> list[float]:
    """The chance of naming any that does not differ is under LEVEL, if these are."""
    adjusted, most = [1.0] * len(p_values), 0.0
    for rank, place in enumerate(sorted(range(len(p_values)), key=p_values.__getitem__)):
        most = adjusted[place] = max(most, min(p_values[place] * (len(p_values) - rank), 1.0))
    return adjusted
