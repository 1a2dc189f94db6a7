"""Whether findings are true as often as their probabilities say.

The series are those of planted.py: its four nulls, and its six patterns at a strength drawn evenly from 0.2 to 1, so
that many lie near the limit of what can be found. Student's t has true outliers, so those are not scored there.
"""

import argparse
from collections import Counter

import numpy as np
import pandas as pd
from common import in_parallel, verdict
from planted import MONTHS, NULLS, PLANTS, is_right, simulate

import statistician
from statistician.facts.findings import AnyFinding

BANDS = {
    "50% to 85% (not stated)": (0.5, 0.85),
    "85% to 95%": (0.85, 0.95),
    "95% to 99%": (0.95, 0.99),
    "over 99%": (0.99, 1),
}
POINTS = 150


def run(job: tuple[str, int]) -> list[tuple[float, bool, str]]:
    kind, seed = job
    rng = np.random.default_rng([seed, (*NULLS, *PLANTS).index(kind), 1])
    values, truth = simulate(kind, rng, rng.uniform(0.2, 1), POINTS)
    facts = statistician.analyze(pd.Series(50 + values, MONTHS[:POINTS]), backtest=False, jobs=1).facts
    claims = [claim for claim in facts.findings + facts.unsettled if (kind, claim.type) != ("Student-t(3)", "outlier")]
    return [(claim.probability, holds(claim, truth), f"{claim.type} in {kind}") for claim in claims]


def holds(claim: AnyFinding, truth: dict[str, float]) -> bool:
    """A change gives a range for its date, and is also true if the planted date lies within that."""
    if claim.type == "change" and claim.what == "level" and "change" in truth:
        return is_right(claim, truth) or claim.earliest <= str(MONTHS[int(truth["change"])].date()) <= claim.latest
    return is_right(claim, truth)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=200)
    jobs = [(kind, seed) for kind in (*NULLS, *PLANTS) for seed in range(parser.parse_args().seeds)]
    claims = [claim for own in in_parallel(run, jobs) for claim in own]
    for name, (low, high) in BANDS.items():
        band = [claim for claim in claims if low <= claim[0] < high]
        stated, true = (float(np.mean([claim[k] for claim in band])) for k in (0, 1))
        # True about as often: no more than two standard errors, or one point, short of the mean stated.
        slack = max(2 * np.sqrt(stated * (1 - stated) / len(band)), 0.01)
        verdict(f"{name}: {len(band)} claims at {stated:.3f}, true", true, low=round(stated - slack, 3))
        print("   false:", dict(Counter(label for _, right, label in band if not right).most_common(6)))


if __name__ == "__main__":
    main()
