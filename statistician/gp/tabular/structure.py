"""A sum of products of base kernels, each on one column, plus a constant of variance 1 and noise.

On a column of categories, SE takes any two categories to be one unit apart, and is written CAT.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from statistician.gp.tabular.rows import Rows
from statistician.kernels.expression import SHAPE_PARAMETERS, Base


@dataclass(frozen=True)
class Factor:
    column: int
    kernel: Base

    @property
    def parameters(self) -> tuple[str, ...]:
        """A line's zero is the column's mean."""
        return tuple(name for name in SHAPE_PARAMETERS[self.kernel.name] if name != "zero")

    @property
    def key(self) -> tuple[int, str]:
        return self.column, self.kernel.name


@dataclass(frozen=True)
class Term:
    sd: float
    factors: tuple[Factor, ...]

    @staticmethod
    def of(sd: float, factors: Iterable[Factor]) -> "Term":
        return Term(sd, tuple(sorted(factors, key=lambda factor: factor.key)))

    @property
    def columns(self) -> set[int]:
        return {factor.column for factor in self.factors}


@dataclass(frozen=True)
class Spread:
    """Noise that varies with a column. The log of its variance is linear between knots, and level beyond them."""

    column: int
    knots: tuple[float, ...]
    heights: tuple[float, ...]

    def basis(self, x: np.ndarray) -> np.ndarray:
        """(n, knots)."""
        return np.array([np.interp(x[:, self.column], self.knots, one) for one in np.eye(len(self.knots))]).T


@dataclass(frozen=True)
class Structure:
    terms: tuple[Term, ...]
    noise_sd: float
    spreads: tuple[Spread, ...] = ()
    gap_sds: tuple[float, ...] = ()  # the further noise in rows with a guessed cell, for each of `Rows.gaps`

    @property
    def key(self) -> tuple:
        terms = sorted(tuple(factor.key for factor in term.factors) for term in self.terms)
        return tuple(terms), tuple(sorted((spread.column, len(spread.knots)) for spread in self.spreads))

    @property
    def columns(self) -> set[int]:
        """Those that the mean depends on."""
        return {column for term in self.terms for column in term.columns}

    def noise(self, x: np.ndarray) -> np.ndarray:
        """(n,) variances."""
        return self.noise_sd**2 * np.exp(sum((s.basis(x) @ s.heights for s in self.spreads), np.zeros(len(x))))

    def training_noise(self, rows: Rows) -> np.ndarray:
        return self.noise(rows.x) + rows.gaps @ np.square(self.gap_sds)

    def with_terms(self, terms: Iterable[Term]) -> "Structure":
        return replace(self, terms=tuple(term for term in terms if term.factors))

    def without(self, column: int) -> "Structure":
        return self.with_terms(Term(t.sd, tuple(f for f in t.factors if f.column != column)) for t in self.terms)

    def parameters(self) -> list[tuple[str, float]]:
        """The entries of θ with their names. All but the heights are logarithms."""
        found = []
        for term in self.terms:
            found += [("sd", term.sd), *((n, getattr(f.kernel, n)) for f in term.factors for n in f.parameters)]
        found += [("noise", sd) for sd in (self.noise_sd, *self.gap_sds)]
        heights = [("height", height) for spread in self.spreads for height in spread.heights]
        return [(name, float(np.log(value))) for name, value in found] + heights

    def at(self, theta: np.ndarray) -> "Structure":
        take = iter(theta.tolist()).__next__

        def size() -> float:
            return float(np.exp(take()))

        def refilled(factor: Factor) -> Factor:
            return Factor(factor.column, Base(factor.kernel.name, **{name: size() for name in factor.parameters}))

        terms = tuple(Term(size(), tuple(map(refilled, term.factors))) for term in self.terms)
        noise_sd, gap_sds = size(), tuple(size() for _ in self.gap_sds)
        spreads = tuple(replace(s, heights=tuple(take() for _ in s.knots)) for s in self.spreads)
        return Structure(terms, noise_sd, spreads, gap_sds)

    def expressions(self, names: Sequence[str], levels: Sequence[int]) -> list[str]:
        """For each term and then the noise, as in `SE[age]*CAT[site]` and `WN[age]`."""

        def factor_text(factor: Factor) -> str:
            return f"{'CAT' if levels[factor.column] else factor.kernel.name}[{names[factor.column]}]"

        noise = f"WN[{', '.join(names[spread.column] for spread in self.spreads)}]" if self.spreads else "WN"
        return [*("*".join(map(factor_text, term.factors)) for term in self.terms), noise]
