"""`fleet`'s statistics, on the vectors that the C++ tests use too."""

import json
import statistics
from pathlib import Path

import pytest
from opmeter.fleet._statistics import LEVEL, Sample, difference, holm

VECTORS = json.loads((Path(__file__).parents[1] / "fixtures" / "statistics.json").read_bytes())


def sample_of(values):
    return Sample(len(values), statistics.mean(values), statistics.variance(values))


@pytest.mark.parametrize("case", VECTORS["welch"])
def test_one_stratum_gives_welchs_interval(case):
    found = difference([(sample_of(case["a"]), sample_of(case["b"]))])
    wanted = case["value"], case["margin"], case["p"]
    assert (found.value, found.margin(), found.p_value(0)) == pytest.approx(wanted)


@pytest.mark.parametrize("case", VECTORS["holm"])
def test_holm(case):
    assert [p < LEVEL for p in holm(case["p"])] == case["holds"]
