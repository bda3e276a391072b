"""Which operators differ between two cohorts, with the process as the unit."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from .._native import Error
from .._results import Json
from ._cohorts import LEFT_OUT, Stratum, gather, pair
from ._confounders import Mix, Sides, are_few_hosts, changes, mix_of, shared_strata
from ._sql import Engine, Selection, columns
from ._statistics import FEWEST_PROCESSES, LEVEL, Sample, difference, holm

_MOST_ALLOWANCE = 0.25
NAMED = ("slower", "faster", "only_a", "only_b")


def warning(code: str, message: str) -> Json:
    return {"code": code, "message": message}


def _typical(samples: Mapping[Stratum, Sample]) -> int:
    size = sum(one.size for one in samples.values())
    logarithms = math.fsum(one.size * one.mean for one in samples.values())
    return round(math.exp(logarithms / size)) if size else 0


def _operator(
    samples: list[dict[Stratum, Sample]], processes: list[int], allowance: float | None
) -> Json:
    """With no allowance it is only described. Its p-value is not corrected yet."""
    a, b = samples
    found = difference((a[one], b[one]) for one in sorted(a, key=repr) if one in b)
    row: Json = {"verdict": "unsure", "ratio": None, "p_value": None}
    if found is None:
        times = [_typical(side) for side in samples]
        sizes = [sum(one.size for one in side.values()) for side in samples]
        side = 0 if a else 1
        is_usual = 2 * sizes[side] > processes[side] and min(processes) >= FEWEST_PROCESSES
        if allowance is not None and is_usual and not (a and b):
            row["verdict"] = "only_" + "ab"[side]
    else:
        times, sizes = [round(math.exp(found.a)), round(math.exp(found.b))], list(found.sizes)
        row["ratio"] = {"estimate": math.exp(found.value), "low": None, "high": None}
        if allowance is not None and (margin := found.margin()) is not None:
            low, high = math.exp(found.value - margin), math.exp(found.value + margin)
            row["ratio"] |= {"low": low, "high": high}
            row["p_value"] = found.p_value(allowance)
    return row | {
        "a_ns": times[0],
        "b_ns": times[1],
        "delta_ns": times[1] - times[0],
        "a_processes": sizes[0],
        "b_processes": sizes[1],
    }


def _operators(
    sides: Sides, strata: Mapping[Stratum, float], processes: list[int], allowance: float | None
) -> Iterator[Json]:
    samples: dict[Any, list[dict[Stratum, Sample]]] = defaultdict(lambda: [{}, {}])
    queueing = set()
    # Times with the profiler's cost in them are only compared with others that have it.
    has_cost = any(row["uncorrected"] for side in sides for row in side.operators)
    mean, variance = ("raw_mean", "raw_variance") if has_cost else ("mean", "variance")
    for number, side in enumerate(sides):
        for row in side.operators:
            if row["stratum"] in strata or not strata:
                key = row["name"], row["type"]
                sample = Sample(row["size"], row[mean], row[variance])
                samples[key][number][row["stratum"]] = sample
                if row["queues_only"]:
                    queueing.add(key)
    for key, both in samples.items():
        row = _operator(both, processes, None if key in queueing else allowance)
        yield {"name": key[0], "type": key[1]} | row


def _doubts(
    sides: Sides, strata: Mapping[Stratum, float], within: list[str], result: Json, mix: Mix
) -> Iterator[Json]:
    alike = " and ".join(within)
    a, b = (result[side]["processes"] for side in "ab")
    others = [round(sum(side.processes_by("side").values())) for side in sides]
    if not strata:
        yield warning(
            "not_alike",
            f"no process of A has the same {alike} as a process of B, so there is no verdict; "
            "to compare them anyway, give within=[]",
        )
    elif others != [a, b]:
        yield warning(
            "partly_alike",
            f"{others[0] - a} processes of A and {others[1] - b} of B were left out, because one "
            f"cohort has fewer than two processes with the same {alike}",
        )
    if min(a, b) < FEWEST_PROCESSES:
        yield warning(
            "too_few_processes",
            f"A has {a} processes and B has {b}; a verdict needs {FEWEST_PROCESSES} on each side",
        )
    if mix.allowance > max(result["threshold"], 0.01):
        yield warning(
            "shape_mix_changed",
            f"the mix of input shapes differs: {mix.moved:.0%} of the time went to other shapes, "
            f"which alone makes a run {mix.effect:.2f} times as long; "
            + (
                'so there is no verdict. Add "main_shape" to within, if each process keeps to '
                "one shape"
                if mix.allowance > _MOST_ALLOWANCE
                else f"so an operator must differ by over {math.expm1(mix.allowance):.0%}"
            ),
        )
    if {"only_a", "only_b"} <= {row["verdict"] for row in result["operators"]}:
        yield warning(
            "operators_renamed",
            "each side has operators that the other lacks, which may be the same layers under "
            "other names; `opmeter compare` on a few of the recordings matches renamed layers",
        )
    if result["changes"]:
        names = " and ".join(one["name"] for one in result["changes"])
        yield warning("setup_differs", f"the cohorts differ in {names}, which may be the cause")
    if strata and are_few_hosts(sides, strata):
        yield warning(
            "few_hosts",
            f"the cohorts ran on different hosts, and one cohort on fewer than {FEWEST_PROCESSES}; "
            "the confidence intervals do not include the variation between hosts",
        )
    if any(row["failing"] for side in sides for row in side.setups):
        yield warning(
            "failed_runs",
            "in some processes over 1% of the sampled runs failed partway through, so later "
            "operators' times are too low",
        )
    if any(row["queues_only"] for side in sides for row in side.operators):
        yield warning(
            "async_backend",
            "operators on an asynchronous backend get no verdict, because their times cover only "
            "queueing the work",
        )


def _one_model(sides: Sides, within: list[str], threshold: float) -> Json:
    strata = shared_strata(sides)
    processes = [round(sum(side.processes_by("side", strata or None).values())) for side in sides]
    mix = mix_of(sides, strata)
    allowance = mix.allowance if strata and mix.allowance <= _MOST_ALLOWANCE else None
    result: Json = {
        name: {"model": side.name, "processes": count}
        for name, side, count in zip("ab", sides, processes, strict=True)
    }
    result |= {
        "threshold": threshold,
        "operators": list(_operators(sides, strata, processes, allowance)),
        "changes": list(changes(sides, strata, within)),
        "mix": mix._asdict() if strata else None,
    }
    return result | {"warnings": list(_doubts(sides, strata, within, result, mix))}


def _judge(operators: list[Json], threshold: float) -> None:
    tested = [row for row in operators if row["p_value"] is not None]
    for row, p_value in zip(tested, holm([row["p_value"] for row in tested]), strict=True):
        ratio, row["p_value"] = row["ratio"], p_value
        if p_value < LEVEL and abs(ratio["estimate"] - 1) > threshold:
            row["verdict"] = "slower" if ratio["estimate"] > 1 else "faster"
        elif ratio["low"] >= 1 - threshold and ratio["high"] <= 1 + threshold:
            row["verdict"] = "same"


def compare(
    engine: Engine, a: Selection, b: Selection, within: Sequence[str] | None, threshold: float
) -> list[Json]:
    """One result for each model that both cohorts have."""
    if not 0 <= threshold < 1:
        raise ValueError("the threshold must be a fraction from 0 to 1, such as 0.01")
    if within is None:
        within = ["hardware"] if a.get("hardware", ()) == b.get("hardware", ()) else []
    alike = columns(within)
    models, left_out = gather(engine, a, b, alike)
    notes = [
        warning(code, f"{left_out[code]} sessions {why}, and were left out")
        for code, why in LEFT_OUT.items()
        if code in left_out
    ]
    pairs, unpaired = pair(models)
    notes += [
        warning("unpaired_model", f"{one.name} in {name} has no unique match in the other cohort")
        for name, cohort in zip("AB", unpaired, strict=True)
        for one in cohort
    ]
    if not pairs:
        empty = " or ".join(name for name, cohort in zip("AB", models, strict=True) if not cohort)
        reasons = [one["message"] for one in notes if not empty or one["code"] in LEFT_OUT]
        first = (
            f"no session with operators is in {empty}" if empty else "no model is in both cohorts"
        )
        raise Error("; ".join([first, *reasons[:3]]))
    results = [_one_model(sides, alike, threshold) for sides in pairs]
    # The correction is over all models, as one question was asked of them all.
    _judge([row for one in results for row in one["operators"]], threshold)
    for one in results:
        one["operators"].sort(
            key=lambda row: (
                row["verdict"] not in NAMED,
                -abs(row["delta_ns"]),
                repr((row["name"], row["type"])),
            )
        )
        one["named"] = [row["name"] for row in one["operators"] if row["verdict"] in NAMED]
        one["warnings"] += notes
    return sorted(results, key=lambda one: (not one["named"], one["a"]["model"]))
