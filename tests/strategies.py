"""Random kernels and times. A new base kernel joins BASES and inherits every law."""

import numpy as np
import pandas as pd
from hypothesis import strategies as st

import statistician
from statistician.kernels import CP, CW, DAMP, EXP, LIN, PER, RQ, RW, SE, WN, ZERO, C, Fixed

sizes, lengths = st.floats(0.3, 1.5), st.floats(1.0, 30.0)
STATIONARY = st.one_of(
    st.builds(SE, sd=sizes, lengthscale=lengths),
    st.builds(RQ, sd=sizes, lengthscale=lengths, alpha=st.floats(0.3, 8.0)),
    st.builds(EXP, sd=sizes, lengthscale=lengths),
    st.builds(DAMP, sd=sizes, lengthscale=lengths),
    st.builds(RW, sd=st.floats(0.05, 0.2), lengthscale=st.just(Fixed(400))),
    st.builds(PER, sd=sizes, period=st.floats(2.5, 15.0), lengthscale=st.floats(0.2, 5.0)),
)
LINES = st.builds(LIN, sd=st.floats(0.01, 0.05), zero=st.floats(-30.0, 60.0))
BASES = st.one_of(STATIONARY, LINES, st.builds(C, sd=sizes), st.builds(WN, sd=sizes))
widths = st.floats(0.3, 4.0)
BENDS = st.builds(CP, st.just(ZERO), st.builds(LIN, sd=st.floats(0.02, 0.1)), start=st.floats(5, 25), width=widths)


def _grown(inner):
    return st.one_of(
        st.builds(lambda a, b: a + b, inner, inner),
        st.builds(lambda a, b: a * b, inner, inner),
        st.builds(CP, inner, inner, start=st.floats(5, 25), width=widths),
        st.builds(CW, inner, inner, start=st.floats(3, 12), end=st.floats(15, 27), width=widths),
    )


KERNELS = st.builds(
    lambda kernel, bend: kernel + bend + WN(sd=0.4), st.recursive(BASES, _grown, max_leaves=5), st.just(ZERO) | BENDS
)
LAYOUTS = ("full", "few gaps", "sparse", "repeated", "irregular")


def sample(layout, seed, n=36):
    """Times and values."""
    rng = np.random.default_rng(seed)
    x = {
        "full": np.arange(n),
        "few gaps": np.sort(rng.choice(n + 2, n, replace=False)),
        "sparse": np.sort(rng.choice(2 * n, n, replace=False)),
        "repeated": np.sort(rng.choice(n, n)),
        "irregular": np.sort(rng.uniform(0, n, n)),
    }[layout]
    return x.astype(float), rng.standard_normal(n)


SAMPLES = st.builds(sample, st.sampled_from(LAYOUTS), st.integers(0, 99))


def noise(seed, n=150):
    return np.random.default_rng(seed).standard_normal(n)


def monthly(values, name="value"):
    return pd.Series(values, pd.date_range("2005-01-01", periods=len(values), freq="MS"), name=name)


def analysed(values, name="value", **options):
    return statistician.analyze(monthly(values, name), **{"backtest": False, **options})


def of_type(result, kind):
    return [finding for finding in result.findings if finding.type == kind]


def types(result):
    return sorted(finding.type for finding in result.findings)
