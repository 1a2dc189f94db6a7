"""The best model as additive components, in the order in which they lower the cross-validated error."""

from collections.abc import Sequence
from itertools import chain

import numpy as np
from msgspec.structs import replace

from statistician.facts.series import Component, Piece
from statistician.kernels.normal_form import Term
from statistician.models.series.drivers.driver import places
from statistician.models.series.findings.averaging import Z95, FittedModel
from statistician.models.series.model import MANY_ROWS
from statistician.models.series.search.budget import EXHAUSTIVE_ROWS
from statistician.models.series.search.moves import Parts

_FOLDS = 10
_BAND = Z95 * np.array([[0], [-1], [1]])


class _Decomposition:
    """A function is an array (2, parts): how much it holds of each part, and of each part's average.

    The parts are the level, the terms and the groups of drivers. Wandering terms are shown about their own average,
    and the first component takes all those averages. The level is shared between them in a way that the data cannot
    settle, and would otherwise widen every band. Of many rows, bands are exact at some and interpolated between them.
    """

    def __init__(self, fitted: FittedModel, terms: Sequence[Term], groups: Sequence[np.ndarray]) -> None:
        posterior, x = fitted.posterior, fitted.series.x
        self.fitted, self.kept, n = fitted, fitted.data.view(fitted.model).rows, len(posterior.x)
        self.is_centred = [False, *(not term.periods and not term.gates for term in terms), *[False] * len(groups)]
        effects = fitted.driver_columns * fitted.coefficients[0][:, None]
        means = [np.full(len(x), posterior.level), *(posterior.mean_at([term], x) for term in terms)]
        self.means = np.array([*means, *(effects[group].sum(axis=0) for group in groups)])
        held = posterior.held_out(terms, np.array_split(np.arange(n), min(_FOLDS, n)))
        self.held_out = np.vstack([held[: len(means)], *(held[len(means) + group].sum(axis=0) for group in groups)])

        self.probes = probes = _probes(fitted)
        weights = np.column_stack([np.arange(n)[:, None] == probes, np.full(n, 1 / n)])
        crosses = chain(
            [np.full(weights.shape, posterior.background.level)],
            (posterior.multiply([term], weights) for term in terms),
            (posterior.columns[group].T @ (posterior.columns[group] @ weights) for group in groups),
        )
        # Each part's prior variance at the probes, its covariance there with its average, and that average's variance.
        priors, self.whitened = [], []
        for cross in crosses:
            averaged = cross.mean(axis=0)
            priors.append([cross[probes, range(len(probes))], averaged[:-1], np.full(len(probes), averaged[-1])])
            self.whitened.append(posterior.whiten(cross))
        self.priors = np.array(priors)
        self.driver_sd = {}
        for part, group in enumerate(groups, len(means)):
            own = fitted.driver_columns[group]
            variance = np.sum(fitted.coefficients[1][np.ix_(group, group)] @ own * own, axis=0)
            self.driver_sd[part] = np.sqrt(np.maximum(variance, 0))

    def split(self, part: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The whole of a part, its average, and the whole less that average."""
        whole, average = np.zeros((2, 2, len(self.means)))
        whole[0, part], average[1, part] = 1.0, self.is_centred[part]
        return whole, average, whole - average

    def band(self, function: np.ndarray) -> np.ndarray:
        """(3, n): the posterior mean and its 95% range."""
        own, averaged = function
        prior = np.einsum("ka,akp->p", [own**2, 2 * own * averaged, averaged**2], self.priors)
        whitened = np.zeros_like(self.whitened[0][:, 1:])
        for part in np.flatnonzero(own):
            whitened += own[part] * self.whitened[part][:, :-1]
        whitened += (averaged @ [columns[:, -1] for columns in self.whitened])[:, None]
        sd = np.sqrt(np.maximum(prior - np.einsum("ip,ip->p", whitened, whitened), 0))
        sd = np.interp(self.fitted.series.x, self.fitted.x[self.probes], sd)
        if np.count_nonzero(function) == 1:
            sd = self.driver_sd.get(int(own.argmax()), sd)
        return own @ self.means + averaged @ self.means[:, self.kept].mean(axis=1) + _BAND * sd

    def cv_error(self, function: np.ndarray) -> float:
        predicted = function[0] @ self.held_out + function[1] @ self.held_out.mean(axis=1)
        return float(np.abs(self.fitted.scale.restore(predicted) - self.fitted.series.values[self.kept]).mean())


def _probes(fitted: FittedModel) -> np.ndarray:
    """The rows at which bands are exact: all, or an even spread and those on either side of each changepoint."""
    x = fitted.x
    if len(x) <= EXHAUSTIVE_ROWS:
        return np.arange(len(x))
    edges = [edge for switch in fitted.form.switches for edge in (switch.start, switch.end) if edge is not None]
    beside = np.clip(np.searchsorted(x, edges)[:, None] + np.array([-1, 0]), 0, len(x) - 1)
    return np.union1d(np.linspace(0, len(x) - 1, max(12, 80_000 // len(x))).round().astype(int), beside)


def decompose(fitted: FittedModel) -> tuple[tuple[Component, ...], float]:
    """The components, and the cross-validated error of a constant."""
    scale, values, groups = fitted.scale, fitted.series.values, _driver_groups(fitted)
    terms, rows = [term for term in fitted.form.terms if not term.is_noise], list(groups.values())
    work = _Decomposition(fitted, terms, rows)
    (level, *_), *splits = map(work.split, range(len(work.means)))

    def total(chosen: list[int]) -> np.ndarray:
        return sum((whole if i in chosen else mean for i, (whole, mean, _) in enumerate(splits)), level)

    slow = [i for i, term in enumerate(terms) if not term.periods and not term.gates]
    # Brief wandering makes a poor backdrop for the other components.
    slow = [i for i in slow if all((f.lengthscale or np.inf) > fitted.data.span / 200 for f in terms[i].factors)]
    order = [min(slow, key=lambda i: work.cv_error(total([i])))] if slow else []
    stages: list[tuple[int | None, list[int]]] = [(order[0] if slow else None, list(order))]
    while rest := [i for i in range(len(splits)) if i not in order]:
        order.append(min(rest, key=lambda i: work.cv_error(total([*order, i]))))
        stages.append((order[-1], list(order)))

    def unexplained(signal: np.ndarray) -> float:
        return float(np.sum(((values - signal)[work.kept] / np.ptp(values)) ** 2))

    components: list[Component] = []
    whole_sum = left = unexplained(np.mean(values[work.kept]))
    lead = running = work.band(total(stages[0][1]))
    for number, (index, chosen) in enumerate(stages):
        running = work.band(total(chosen)) if number else lead
        own = work.band(splits[index][2]) if number and index is not None else lead
        effect = fitted.effect(lead[0], own, True) if number else scale.restore(lead)
        driver = list(groups)[index - len(terms)] if index is not None and index >= len(terms) else None
        term = Term(1.0) if index is None or driver is not None else terms[index]
        before, left = left, whole_sum if index is None else unexplained(scale.restore(running[0]))
        components.append(
            Component(
                expression=str(fitted.form.only([term])) if driver is None else "drivers",
                driver=driver,
                jumps=len(fitted.model.steps.jumps) * (term is fitted.form.walk),
                pieces=(
                    _piece(
                        fitted, term, effect[0], fitted.effect(lead[0], own[0] - own[0].mean() * (not number), True)
                    ),
                ),
                unit=fitted.size_unit,
                r2=1 - left / max(whole_sum, 1e-300),
                residual_r2=1 - left / max(before, 1e-300),
                cv_error=work.cv_error(total(chosen)),
                fitted=own[0] * scale.spread + (0 if number else scale.centre),
                effect=effect,
                running=scale.restore(running),
            )
        )
    components.append(_noise(fitted, running[0]))
    if len(values) > MANY_ROWS:  # these are only drawn, and would make the saved result twice as large
        components = [replace(c, effect=_compact(c.effect), running=_compact(c.running)) for c in components]
    return tuple(components), work.cv_error(total([]))


def _compact(values: np.ndarray) -> np.ndarray:
    size = np.abs(values).max()
    return values.astype(np.float32) if 1e-30 < size < min(1e3 * np.ptp(values), 1e30) else values


def _driver_groups(fitted: FittedModel) -> dict[str, np.ndarray]:
    """Each regressor's columns by its name, and all the calendar's under the empty name."""
    groups: dict[str, list[int]] = {}
    for driver, place in zip(fitted.model.drivers, places(fitted.model.drivers), strict=True):
        groups.setdefault(driver.name if driver.is_regressor else "", []).extend(range(place.start, place.stop))
    return {name: np.array(rows) for name, rows in groups.items()}


def _piece(fitted: FittedModel, term: Term, shown: np.ndarray, deviation: np.ndarray) -> Piece:
    rows = _rows_where_open(fitted, term)
    size = float(np.hypot.reduce(deviation[rows]) / np.sqrt(len(rows)))
    kernel = fitted.form.only([term]).kernel().text(parameters=True)
    return Piece(kernel=kernel, size=size, first=float(shown[rows[0]]), last=float(shown[rows[-1]]))


def _rows_where_open(fitted: FittedModel, term: Term) -> np.ndarray:
    exposure = fitted.posterior.exposure(term)
    return fitted.data.view(fitted.model).rows[exposure >= 0.9 * exposure.max()]


def _noise(fitted: FittedModel, signal: np.ndarray) -> Component:
    """Whatever the other components leave, so that all of them add up to the data exactly."""
    scale, values, terms = fitted.scale, fitted.series.values, [t for t in fitted.form.terms if t.is_noise]
    residual, parts = scale.standardise(values) - signal, Parts(fitted.data)
    left = values - scale.restore(signal) if scale.is_link else fitted.effect(signal, residual)
    pieces = []
    for term in terms:
        rows = _rows_where_open(fitted, term)
        lines = [np.abs(fitted.series.x[rows] - f.zero) for f in term.factors if f.zero is not None]
        sd = (term.sd or 0.0) * np.prod(lines, axis=0) if lines else np.full(len(rows), parts.size(term))
        sizes = fitted.effect(signal[rows], np.sqrt(sd**2 + fitted.posterior.background.jitter))
        if fitted.model.sites:
            sizes = np.full(2, np.sqrt(np.pi / 2) * np.abs(left[rows]).mean())
        kernel = fitted.form.only([term]).kernel().text(parameters=True)
        pieces.append(Piece(kernel=kernel, size=float(np.median(sizes)), first=float(sizes[0]), last=float(sizes[-1])))
    return Component(
        expression=str(fitted.form.only(terms)),
        pieces=tuple(pieces),
        unit=fitted.size_unit,
        r2=1.0,
        residual_r2=1.0,
        cv_error=None,
        fitted=residual * scale.spread,
        effect=np.tile(left, (3, 1)),
        running=np.tile(values, (3, 1)),
    )
