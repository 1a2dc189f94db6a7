"""The dynamic programmes against trying every cut."""

from itertools import combinations, pairwise, product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from statistician.models.series.findings import segmentation as cut

FLOOR = 0.02


def curve(seed, n):
    rng = np.random.default_rng(seed)
    return np.cumsum(rng.uniform(0.5, 2, n)), rng.standard_t(2, n).cumsum() / 3


def subsets(places):
    return (chosen for size in range(len(places) + 1) for chosen in combinations(places, size))


def cost_of_pieces(x, z, pieces):
    fits = [np.polyval(np.polyfit(x[a:b], z[a:b], int(slopes)), x[a:b]) for a, b, slopes in pieces]
    parts = sum(cut.SLOPE_PARTS if slopes else cut.FLAT_PARTS for *_, slopes in pieces)
    return np.log(np.mean((z - np.concatenate(fits)) ** 2) + FLOOR) + cut.PHASE_PRICE * parts


def cost_of_knots(x, z, knots):
    return np.log(np.mean((z - np.interp(x, x[knots], z[knots])) ** 2) + FLOOR) + cut.CHORD_PRICE * (len(knots) - 1)


@given(st.integers(0, 1_000), st.integers(2, 7))
def test_the_pieces_are_the_best_of_all(seed, n):
    x, z = curve(seed, n)
    every = [
        [(a, b, slopes) for (a, b), slopes in zip(pairwise([0, *cuts, n]), kinds, strict=True)]
        for cuts in subsets(range(1, n))
        for kinds in product((False, True), repeat=len(cuts) + 1)
    ]
    best = min(cost_of_pieces(x, z, pieces) for pieces in every if all(b - a > slopes for a, b, slopes in pieces))
    assert cost_of_pieces(x, z, cut.segment(x, z, FLOOR)) == pytest.approx(best)


@given(st.integers(0, 1_000), st.integers(2, 10))
def test_the_outline_is_the_best_of_all(seed, n):
    x, z = curve(seed, n)
    best = min(cost_of_knots(x, z, [0, *knots, n - 1]) for knots in subsets(range(1, n - 1)))
    assert cost_of_knots(x, z, cut.outline(x, z, FLOOR)) == pytest.approx(best)


@pytest.mark.parametrize("n", [500, 20_000])
def test_a_long_curve_is_cut_at_its_very_corners(n):
    x, bend, jump = np.arange(n, dtype=float), int(0.313 * n), int(0.771 * n)
    z = 4 * np.maximum(bend - x, 0) / bend + 2.0 * (x >= jump)
    pieces = cut.segment(x, z, FLOOR)
    assert [piece.slopes for piece in pieces] == [True, False, False]
    assert (pieces[1].first, pieces[2].first) == (pytest.approx(bend, abs=1), jump)
    assert cut.outline(x, z, FLOOR) == [0, bend, jump - 1, jump, n - 1]
