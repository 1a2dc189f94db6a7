"""Against ABCD's published models: their likelihoods, their BIC, and the patterns known to be in the series."""

from functools import reduce
from operator import add, mul
from typing import Any

import pandas as pd
from common import abcd_parser, in_parallel, published, verdict

import statistician
from statistician.gp.design import arrange
from statistician.gp.marginal import evaluate, pose
from statistician.gp.plan import Background, pack
from statistician.kernels import CP, CW, Kernel, normal_form
from statistician.kernels.expression import Base

DAY = 1 / 365


def kernel(node: dict[str, Any]) -> Kernel:
    """A stored kernel in our terms. (1 + tanh(s·d))/2 is the logistic function of d/w, for w = 1/2s."""
    if "sum" in node or "product" in node:
        return reduce(add, map(kernel, node["sum"])) if "sum" in node else reduce(mul, map(kernel, node["product"]))
    if node["kernel"] == "CP":
        return CP(kernel(node["before"]), kernel(node["after"]), start=node["location"], width=0.5 / node["steepness"])
    if node["kernel"] == "CW":
        sides = kernel(node["outside"]), kernel(node["inside"])
        return CW(*sides, start=node["start"], end=node["end"], width=0.5 / node["steepness"])
    return Base(node["kernel"])(**{"zero" if k == "location" else k: v for k, v in node.items() if k != "kernel"})


def likelihood_gap(entry: dict[str, Any]) -> float:
    frame, model = pd.read_csv(entry["path"]), entry["published"]["model_additive"]
    packed = pack(normal_form(kernel(model["kernel"])), frame.t.to_numpy(), Background())
    problem = pose(packed, arrange(frame.t.to_numpy()), frame.y.to_numpy())
    return abs(evaluate(problem, packed.theta, float("-inf"), False).nll - model["nll"])


def bic_gap(entry: dict[str, Any]) -> float:
    result = statistician.analyze(entry["path"], criterion="bic", transform="none", backtest=False, jobs=1)
    return result.model.bic - entry["published"]["model_additive"]["bic"]


def known_patterns(job: tuple[str, dict[str, Any]]) -> dict[str, bool]:
    name, entry = job
    findings = statistician.analyze(entry["path"], backtest=False, jobs=1).findings
    trends, cycles, changes = ([f for f in findings if f.type == kind] for kind in ("trend", "period", "change"))

    def cycle(years: float) -> list[Any]:
        return [f for f in cycles if abs(f.period / years - 1) < 0.03]

    rising = any(f.direction == "up" for f in trends)
    solar = [f for f in cycles if 10 <= f.period <= 11.5]
    return {
        "01-airline": {
            "rising trend": rising,
            "growing yearly cycle": any(f.first_swing and f.last_swing > f.first_swing for f in cycle(1)),
        },
        "02-solar": {
            "cycle of 10 to 11.5 years": bool(solar),
            "absent 1645 to 1715, within 10 years": any(
                f.absent_from and abs(f.absent_from - 1645) <= 10 and abs(f.absent_to - 1715) <= 10 for f in solar
            ),
        },
        "03-mauna": {"rising trend": rising, "yearly cycle": bool(cycle(1))},
        "06-internet": {"daily cycle": bool(cycle(DAY)), "weekly cycle": bool(cycle(7 * DAY))},
        "07-call-centre": {"drop in 1974": any(f.size < 0 and 1974 <= f.time < 1975 for f in changes)},
    }[name]


def main() -> None:
    series = published(abcd_parser(__doc__).parse_args().folder)
    for name in ("01-airline", "02-solar", "03-mauna"):
        verdict(f"{name}: distance from the published nll", likelihood_gap(series[name]), high=0.05)
    names = ("06-internet", "01-airline", "02-solar", "03-mauna", "07-call-centre")
    for name, patterns in zip(names, in_parallel(known_patterns, [(n, series[n]) for n in names]), strict=True):
        for pattern, found in patterns.items():
            verdict(f"{name}: {pattern}", found, low=1)
    gaps = in_parallel(bic_gap, series.values())
    print(
        "BIC less the published one:", ", ".join(f"{name} {gap:+.1f}" for name, gap in zip(series, gaps, strict=True))
    )
    verdict("series within 10 of the published BIC, or better", sum(gap <= 10 for gap in gaps), low=10)


if __name__ == "__main__":
    main()
