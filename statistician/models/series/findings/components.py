"""The best model as additive components, in the order in which they lower the cross-validated error."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from msgspec.structs import replace

from statistician.facts.series import Component, Piece
from statistician.gp.design import arrange
from statistician.gp.posterior import lower_solve
from statistician.kernels.normal_form import Term
from statistician.models.series.drivers import places
from statistician.models.series.findings.long_decomposition import LongDecomposition
from statistician.models.series.findings.reading import Z95, Reading
from statistician.models.series.search.moves import Parts

_FOLDS = 10
_BAND = Z95 * np.array([[0], [-1], [1]])


@dataclass(frozen=True)
class _Function:
    """A function's prior at all n rows: its variance (n,), and its covariance (n, m) with the m fitted rows."""

    variance: np.ndarray
    cross: np.ndarray

    def __add__(self, other: "_Function") -> "_Function":
        return _Function(self.variance + other.variance, self.cross + other.cross)


class _Decomposition:
    """Wandering terms are shown about their own average, and the first component takes all those averages.

    The level is shared between them in a way that the data cannot settle, and would otherwise widen every band.
    """

    def __init__(self, reading: Reading, groups: Sequence[np.ndarray]) -> None:
        self.reading, self.posterior, self.groups = reading, reading.posterior, groups
        self.kept = reading.space.view(reading.model).rows
        self.design = arrange(reading.series.x)
        self.held_out = self._held_out_weights()

    def split(self, term: Term | int) -> tuple[_Function, _Function, _Function]:
        """The whole of a term or of a numbered group of drivers, its average, and the whole less that average."""
        if isinstance(term, int):
            columns = self.reading.driver_columns[self.groups[term]]
            matrix = columns.T @ columns
        else:
            matrix = self.posterior.prior_covariance([term], self.design)
        whole = _Function(np.diag(matrix).copy(), matrix[:, self.kept])
        if isinstance(term, int) or term.periods or term.gates:
            return whole, self.constant(0.0), whole
        means = matrix.mean(axis=0)
        mean = _Function(np.full(len(means), means.mean()), means[None, self.kept])
        return whole, mean, _Function(whole.variance - 2 * means + mean.variance, whole.cross - mean.cross)

    def level(self) -> _Function:
        return self.constant(self.posterior.background.level + 1e-12)

    def constant(self, variance: float) -> _Function:
        return _Function(np.full(len(self.design.x), variance), np.full((1, len(self.kept)), variance))

    def band(self, function: _Function) -> np.ndarray:
        """(3, n): the posterior mean and its 95% range."""
        explained = np.sum(lower_solve(self.posterior.factor, function.cross.T) ** 2, axis=0)
        return function.cross @ self.posterior.alpha + _BAND * np.sqrt(np.maximum(function.variance - explained, 0))

    def cv_error(self, function: _Function) -> float:
        cross = np.broadcast_to(function.cross, (len(self.design.x), len(self.kept)))
        predicted = np.concatenate([cross[self.kept[block]] @ weights for block, weights in self.held_out])
        return float(np.abs(self.reading.scale.restore(predicted) - self.reading.series.values[self.kept]).mean())

    def _held_out_weights(self) -> list[tuple[np.ndarray, np.ndarray]]:
        """α with each block B of rows left out: α − P_{·B} P_{BB}⁻¹ α_B, where P = K⁻¹."""
        precision, alpha = self.posterior.precision, self.posterior.alpha
        blocks = np.array_split(np.arange(len(alpha)), min(_FOLDS, len(alpha)))
        return [(b, alpha - precision[:, b] @ np.linalg.solve(precision[np.ix_(b, b)], alpha[b])) for b in blocks]


def decompose(reading: Reading) -> tuple[tuple[Component, ...], float]:
    """The components, and the cross-validated error of a constant."""
    scale, values, groups = reading.scale, reading.series.values, _driver_groups(reading)
    terms, rows = [term for term in reading.form.terms if not term.is_noise], list(groups.values())
    work: Any = LongDecomposition(reading, terms, rows) if reading.space.is_long else _Decomposition(reading, rows)
    splits = [work.split(part) for part in [*terms, *range(len(groups))]]

    def total(chosen: list[int]) -> Any:
        return sum((whole if i in chosen else mean for i, (whole, mean, _) in enumerate(splits)), work.level())

    slow = [i for i, term in enumerate(terms) if not term.periods and not term.gates]
    if reading.space.is_long:  # brief wandering makes a poor backdrop for the other components
        slow = [i for i in slow if all((f.lengthscale or np.inf) > reading.space.span / 200 for f in terms[i].factors)]
    order = [min(slow, key=lambda i: work.cv_error(total([i])))] if slow else []
    stages: list[tuple[int | None, list[int]]] = [(order[0] if slow else None, list(order))]
    while rest := [i for i in range(len(splits)) if i not in order]:
        order.append(min(rest, key=lambda i: work.cv_error(total([*order, i]))))
        stages.append((order[-1], list(order)))

    def unexplained(fitted: np.ndarray) -> float:
        return float(np.sum(((values - fitted)[work.kept] / np.ptp(values)) ** 2))

    components: list[Component] = []
    whole_sum = left = unexplained(np.mean(values[work.kept]))
    lead = running = work.band(total(stages[0][1]))
    for number, (index, chosen) in enumerate(stages):
        running = work.band(total(chosen)) if number else lead
        own = work.band(splits[index][2]) if number and index is not None else lead
        effect = reading.effect(lead[0], own) if number else scale.restore(lead)
        driver = list(groups)[index - len(terms)] if index is not None and index >= len(terms) else None
        term = Term(1.0) if index is None or driver is not None else terms[index]
        before, left = left, whole_sum if index is None else unexplained(scale.restore(running[0]))
        components.append(
            Component(
                expression=str(reading.form.only([term])) if driver is None else "drivers",
                driver=driver,
                pieces=(
                    _piece(reading, term, effect[0], reading.effect(lead[0], own[0] - own[0].mean() * (not number))),
                ),
                unit=reading.unit,
                r2=1 - left / max(whole_sum, 1e-300),
                residual_r2=1 - left / max(before, 1e-300),
                cv_error=work.cv_error(total(chosen)),
                fitted=own[0] * scale.spread + (0 if number else scale.centre),
                effect=effect,
                running=scale.restore(running),
            )
        )
    components.append(_noise(reading, running[0]))
    if reading.space.is_long:  # these are only drawn, and would make the saved result twice as large
        components = [replace(c, effect=_compact(c.effect), running=_compact(c.running)) for c in components]
    return tuple(components), work.cv_error(total([]))


def _compact(values: np.ndarray) -> np.ndarray:
    size = np.abs(values).max()
    return values.astype(np.float32) if 1e-30 < size < min(1e3 * np.ptp(values), 1e30) else values


def _driver_groups(reading: Reading) -> dict[str, np.ndarray]:
    """Each regressor's columns by its name, and all the calendar's under the empty name."""
    groups: dict[str, list[int]] = {}
    for driver, place in zip(reading.model.drivers, places(reading.model.drivers), strict=True):
        groups.setdefault(driver.name if driver.is_regressor else "", []).extend(range(place.start, place.stop))
    return {name: np.array(rows) for name, rows in groups.items()}


def _piece(reading: Reading, term: Term, shown: np.ndarray, deviation: np.ndarray) -> Piece:
    rows = _rows_where_open(reading, term)
    size = float(np.hypot.reduce(deviation[rows]) / np.sqrt(len(rows)))
    kernel = reading.form.only([term]).kernel().text(parameters=True)
    return Piece(kernel=kernel, size=size, first=float(shown[rows[0]]), last=float(shown[rows[-1]]))


def _rows_where_open(reading: Reading, term: Term) -> np.ndarray:
    exposure = reading.posterior.exposure(term)
    return reading.space.view(reading.model).rows[exposure >= 0.9 * exposure.max()]


def _noise(reading: Reading, signal: np.ndarray) -> Component:
    """Whatever the other components leave, so that all of them add up to the data exactly."""
    scale, values, terms = reading.scale, reading.series.values, [t for t in reading.form.terms if t.is_noise]
    residual, parts = scale.standardise(values) - signal, Parts(reading.space)
    pieces = []
    for term in terms:
        rows = _rows_where_open(reading, term)
        lines = [np.abs(reading.series.x[rows] - f.zero) for f in term.factors if f.zero is not None]
        sd = (term.sd or 0.0) * np.prod(lines, axis=0) if lines else np.full(len(rows), parts.size(term))
        sizes = reading.effect(signal[rows], np.sqrt(sd**2 + reading.posterior.background.jitter))
        kernel = reading.form.only([term]).kernel().text(parameters=True)
        pieces.append(Piece(kernel=kernel, size=float(np.median(sizes)), first=float(sizes[0]), last=float(sizes[-1])))
    return Component(
        expression=str(reading.form.only(terms)),
        pieces=tuple(pieces),
        unit=reading.unit,
        r2=1.0,
        residual_r2=1.0,
        cv_error=None,
        fitted=residual * scale.spread,
        effect=np.tile(reading.effect(signal, residual), (3, 1)),
        running=np.tile(values, (3, 1)),
    )
