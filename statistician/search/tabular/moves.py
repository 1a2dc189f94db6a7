"""The grammar's moves. There are many, so each kind is screened cheaply and only its best are fitted."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np
from scipy.signal import lombscargle
from scipy.stats import f as f_distribution
from scipy.stats import rankdata

from statistician.gp.tabular.covariance import term_covariance
from statistician.gp.tabular.structure import Factor, Spread, Structure, Term
from statistician.kernels.expression import EXP, LIN, PER, RQ, SE, Base
from statistician.parallel.workers import Mapper
from statistician.search.tabular.fitting import Blocks, Solved, complexity

_MOST_TERMS = 16
_WANDERING = {"SE", "EXP", "RQ"}  # a term has at most one of these on a column
_LEAST_LAPS = 3
_SPREAD_LEVEL = 0.002

Ranked = list[tuple[float, Structure]]  # each with the change in score that it promises


def starts(blocks: Blocks) -> list[Structure]:
    """Noise alone, a separate effect for every column, and one product of them all."""
    rows = blocks[0]
    width, noise = len(rows.levels), Structure((), 1.0, (), (0.3,) * rows.gaps.shape[1])
    separate = [Term(width**-0.5, (Factor(column, SE(lengthscale=1.0)),)) for column in range(width)]
    joint = Term(1.0, tuple(Factor(column, SE(lengthscale=width**0.5)) for column in range(width)))
    options = [separate, [joint]] if 1 < width <= 2 * _MOST_TERMS else [[joint]]
    return [noise, *(replace(noise, terms=tuple(terms), noise_sd=0.4) for terms in options)]


class Moves:
    """The neighbours of one fitted structure."""

    def __init__(self, structure: Structure, blocks: Blocks, mapper: Mapper) -> None:
        self.structure, self.blocks, self.mapper = structure, blocks, mapper
        self.solved = [Solved(structure, rows).invert() for rows in blocks]
        self.cost, self.levels = complexity(structure, blocks), blocks[0].levels
        self.x = np.vstack([rows.x for rows in blocks])

    def ranked(self) -> list[list[Structure]]:
        """For each kind of move, its candidates, the most promising first."""
        additions = [found for own in self.mapper(self._additions, range(len(self.levels))) for found in own]
        kinds = additions, self._removals(), self._tried(list(self._rewrites())), self._spreads()
        return [[structure for _, structure in sorted(kind, key=lambda pair: pair[0])] for kind in kinds]

    def pruned(self) -> Structure:
        """Without the parts that cost more than they bring."""
        return min([(0.0, self.structure), *self._removals()], key=lambda pair: pair[0])[1]

    def _change(self, candidate: Structure) -> float:
        """In the score, with no fitting."""
        gain = sum(block.nll - Solved(candidate, block.rows, block.matrices).nll for block in self.solved)
        return complexity(candidate, self.blocks) - self.cost - gain

    def _tried(self, candidates: list[Structure]) -> Ranked:
        return list(zip(self.mapper(self._change, candidates), candidates, strict=True))

    def _removals(self) -> Ranked:
        """Each term, factor, column or spread alone, and then all that can go together."""
        whole = self.structure
        parts: list = [*whole.terms, *whole.spreads, *whole.columns]
        parts += [(term, factor) for term in whole.terms for factor in term.factors if len(term.factors) > 1]

        def lacking(gone: list) -> Structure:
            terms = (
                Term(t.sd, tuple(f for f in t.factors if (t, f) not in gone and f.column not in gone))
                for t in whole.terms
                if t not in gone
            )
            return replace(whole.with_terms(terms), spreads=tuple(s for s in whole.spreads if s not in gone))

        singles, gone, best = self._tried([lacking([part]) for part in parts]), list[object](), 0.0
        for index in np.argsort([change for change, _ in singles], kind="stable"):
            if singles[index][0] < 0 and (change := self._change(lacking([*gone, parts[index]]))) < best:
                gone, best = [*gone, parts[index]], change
        return [(best, lacking(gone))] * bool(gone) + singles

    def _rewrites(self) -> Iterator[Structure]:
        """Swap a factor for another base kernel, or take it out of its product."""
        for term in self.structure.terms:
            others = [other for other in self.structure.terms if other is not term]
            for factor in term.factors:
                rest, scale = [f for f in term.factors if f is not factor], factor.kernel.lengthscale or 3.0
                swaps = {"SE": [(EXP(lengthscale=3 * scale), 1.0)], "EXP": [(SE(lengthscale=scale / 3), 1.0)]}
                swaps["SE"] += [(RQ(lengthscale=scale, alpha=1.0), 1.0)] * (not rest) + [(LIN, 1 / scale)] * (scale > 1)
                swaps |= {"LIN": [(SE(lengthscale=scale), scale)], "RQ": [(SE(lengthscale=scale), 1.0)]}
                for kernel, growth in [] if self.levels[factor.column] else swaps.get(factor.kernel.name, []):
                    if _admits(rest, swapped := Factor(factor.column, kernel)):
                        yield self.structure.with_terms([*others, Term.of(term.sd * growth, [*rest, swapped])])
                if rest and len(others) + 1 < _MOST_TERMS:
                    yield self.structure.with_terms([*others, Term(term.sd, tuple(rest)), Term(term.sd, (factor,))])

    def _additions(self, column: int) -> Ranked:
        """Add a base kernel, add its product with a term, or multiply a term by it."""
        whole, found = self.structure, []
        for kernel in self._bases(column):
            factor = Factor(column, kernel)
            tables = [term_covariance(Term(1.0, (factor,)), r.x, r.x, r.levels) for r in self.blocks]
            if len(whole.terms) < _MOST_TERMS:
                gain, size = self._promise(tables)
                found.append((gain, whole.with_terms([*whole.terms, Term(min(size, 1.0), (factor,))])))
            for term in (term for term in whole.terms if _admits(list(term.factors), factor)):
                own = [block.matrices[term] for block in self.solved]
                products = [matrix * table for matrix, table in zip(own, tables, strict=True)]
                if len(whole.terms) < _MOST_TERMS and len(term.factors) < 3:
                    gain, size = self._promise(products)
                    added = Term.of(term.sd * min(size, 0.5), [*term.factors, factor])
                    found.append((gain, whole.with_terms([*whole.terms, added])))
                if kernel.name in _WANDERING:
                    gain, size = self._promise([np.subtract(a, b, out=a) for a, b in zip(products, own, strict=True)])
                    stretch = np.clip(size, 0.03, 1.0) ** (-2 if kernel.name == "EXP" else -1)
                    gentle = Factor(column, kernel(lengthscale=kernel.lengthscale * stretch))
                    grown = Term.of(term.sd, [*term.factors, gentle])
                    found.append((gain, whole.with_terms(grown if t is term else t for t in whole.terms)))
        changes = [(complexity(candidate, self.blocks) - self.cost, gain, candidate) for gain, candidate in found]
        return [(cost - gain, candidate) for cost, gain, candidate in changes if gain > cost / 3]

    def _promise(self, extras: list[np.ndarray]) -> tuple[float, float]:
        """The gain from K + tΔ, and √t, by a score test. Both are exact in the limit of a strong Δ of rank one."""
        slope = information = 0.0
        for block, extra in zip(self.solved, extras, strict=True):
            slope -= np.vdot(block.weights, extra) / 2
            information += (vector := extra @ block.alpha) @ block.inverse @ vector / 2
        if not (slope > 0 and information > 0):
            return 0.0, 1.0
        gain = slope**2 / information
        return gain, float(np.sqrt(slope / information * (1 + gain)))

    def _bases(self, column: int) -> list[Base]:
        values = self.x[:, column]
        distinct = np.unique(values)
        if self.levels[column] or len(distinct) < 3:
            return [SE(lengthscale=1.0)]
        bases = [LIN, SE(lengthscale=1.0), SE(lengthscale=0.2), EXP(lengthscale=1.0)]
        span = np.ptp(distinct)
        laps = np.arange(_LEAST_LAPS, min(span / np.median(np.diff(distinct)) / 3, len(distinct) / 2, 150), 0.25)
        if len(laps) > 1:
            powers = [lombscargle(b.rows.x[:, column], b.alpha, 2 * np.pi * laps / span) for b in self.solved]
            best = laps[np.argmax(np.sum(powers, axis=0))]
            bases.append(PER(period=span / best, lengthscale=1.5))
        return bases

    def _spreads(self) -> Ranked:
        """Screened on the ranks of the residuals' sizes, so that heavy tails alone suggest nothing."""
        whole, found = self.structure, []
        sizes = np.concatenate([block.alpha**2 / block.inverse.diagonal() for block in self.solved])
        for column in range(len(self.levels)):
            for spread in _flat_spreads(column, self.x[:, column], self.levels[column]):
                if (chance := chance_of_fit(spread.basis(self.x), rankdata(sizes))) < _SPREAD_LEVEL / len(self.levels):
                    others = tuple(s for s in whole.spreads if s.column != column)
                    found.append((chance, replace(whole, spreads=(*others, spread))))
        return found


def chance_of_fit(basis: np.ndarray, values: np.ndarray) -> float:
    """The F test's p-value for a regression on a basis (n, K) that spans the constants."""
    weights, _, rank, _ = np.linalg.lstsq(basis, values)
    left, total = np.sum((values - basis @ weights) ** 2), len(values) * values.var()
    if not (1 < rank < len(values) and left > 0):
        return 1.0
    return float(
        f_distribution.sf((total - left) / (rank - 1) / (left / (len(values) - rank)), rank - 1, len(values) - rank)
    )


def _flat_spreads(column: int, values: np.ndarray, levels: int) -> list[Spread]:
    quantiles = partial(np.quantile, values, method="nearest")
    choices = [range(levels)] if levels else [quantiles(np.linspace(0.01, 0.99, count)) for count in (2, 4, 7)]
    knots = [tuple(map(float, np.unique(own))) for own in choices]
    return [Spread(column, own, (0.0,) * len(own)) for own in dict.fromkeys(knots) if len(own) > 1]


def _admits(factors: list[Factor], new: Factor) -> bool:
    present = {factor.kernel.name for factor in factors if factor.column == new.column}
    return not present & (_WANDERING if new.kernel.name in _WANDERING else {new.kernel.name})
