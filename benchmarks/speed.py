"""Speed, as ratios to GPy in the same run. Run it on an idle machine; memory is measured as on Linux.

One evaluation is the likelihood and its gradient, on one thread. One "GPy fit" is 200 evaluations of
LIN + SE + SE*PER*LIN + EXP + WN, built from GPy's own kernels.
"""

import statistics
import timeit
from collections.abc import Callable
from pathlib import Path

import GPy
import numpy as np
from common import abcd_parser, command, verdict
from threadpoolctl import threadpool_limits

from statistician.gp.design import arrange
from statistician.gp.gpy_bridge import to_gpy
from statistician.gp.marginal import evaluate, pose
from statistician.gp.plan import Background, pack
from statistician.kernels import CP, EXP, LIN, PER, SE, WN, ZERO, C, Fixed, normal_form


def seconds(call: Callable[[], object]) -> float:
    call()
    timer = timeit.Timer(call)
    count = timer.autorange()[0]
    return statistics.median(timer.repeat(7, count)) / count


def evaluations(n: int, stationary: bool) -> tuple[float, float]:
    """Seconds for GPy and for the engine."""
    x = np.arange(float(n))
    y = np.sin(2 * np.pi * x / 12) + x / n + 0.3 * np.random.default_rng(0).standard_normal(n)
    cycle = SE(sd=1.0, lengthscale=n) * PER(period=12.0, lengthscale=1.0)
    ours = SE(sd=1.0, lengthscale=n / 8) + EXP(sd=0.3, lengthscale=5.0) + WN(sd=0.3)
    ours += cycle if stationary else LIN(sd=1 / n, zero=0.0) + cycle * LIN(sd=1 / n, zero=0.0)
    packed = pack(normal_form(ours), x, Background())
    problem = pose(packed, arrange(x), y)

    kern = GPy.kern
    cycle = kern.RBF(1, 1.0, n) * kern.StdPeriodic(1, 1.0, 12.0, 0.5)
    theirs = kern.RBF(1, 1.0, n / 8) + kern.Exponential(1, 0.09, 5.0)
    theirs += cycle if stationary else kern.Linear(1, n**-2.0) + cycle * kern.Linear(1, n**-2.0)
    model = GPy.models.GPRegression(x[:, None], y[:, None], theirs, noise_var=0.09)
    start, rng = model.optimizer_array.copy(), np.random.default_rng(1)
    # This is the call that GPy's optimisers make. The parameters move each time, or its caches would answer.
    peer = seconds(lambda: model._objective_grads(start + 1e-6 * rng.standard_normal(len(start))))
    return peer, seconds(lambda: evaluate(problem, packed.theta, np.inf, False))


def with_changepoint(n: int = 1_000) -> tuple[float, float]:
    """The same for daily data with 5% gaps, where the engine also gives the information. GPy has no changepoint of its
    own, so it takes the engine's kernel through the bridge."""
    rng = np.random.default_rng(0)
    x = np.sort(rng.choice(round(n / 0.95), n, replace=False)).astype(float)
    y = np.sin(2 * np.pi * x / 7) + np.sin(2 * np.pi * x / 365.25) + (x > 600) + 0.3 * rng.standard_normal(n)
    week, year = (PER(sd=0.7, period=Fixed(period), lengthscale=1.0) for period in (7, 365.25))
    ours = week + year + EXP(sd=0.3, lengthscale=5.0) + CP(ZERO, C(sd=1.0), start=600.0, width=1.0) + WN(sd=0.3)
    packed = pack(normal_form(ours), x, Background())
    problem, model = pose(packed, arrange(x), y), to_gpy(packed.form, x, y, Background())
    start = model.optimizer_array.copy()
    peer = seconds(lambda: model._objective_grads(start + 1e-6 * rng.standard_normal(len(start))))
    return peer, seconds(lambda: evaluate(problem, packed.theta, np.inf, True))


def main() -> None:
    folder = abcd_parser(__doc__).parse_args().folder
    fit = {}
    with threadpool_limits(1):
        for n, stationary, target in ((144, False, 12), (1000, False, 7), (1000, True, 150)):
            peer, mine = evaluations(n, stationary)
            fit.setdefault(n, 200 * peer)
            label = f"n={n}{', stationary' * stationary}: GPy {1e3 * peer:.1f} ms over our {1e3 * mine:.2f} ms"
            verdict(label, peer / mine, low=target)
        peer, mine = with_changepoint()
        verdict(f"n=1000, changepoint: GPy {1e3 * peer:.1f} ms over our {1e3 * mine:.2f} ms", peer / mine, low=150)
    airline = Path(__file__).parents[1] / "examples" / "airline.csv"
    command(airline)  # warms the caches
    taken = statistics.median(command(airline)[0] for _ in range(5))
    verdict(f"airline command, {taken:.1f} s, in GPy fits of {fit[144]:.2f} s", taken / fit[144], high=4)
    taken, memory = command(folder / "12-births.csv", "--format", "none", "--no-backtest")
    verdict(f"births analysis, {taken:.1f} s, in GPy fits of {fit[1000]:.1f} s", taken / fit[1000], high=1)
    verdict("births analysis, peak memory in GB", memory, high=1)


if __name__ == "__main__":
    main()
