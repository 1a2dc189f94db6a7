"""What `components` needs, without any n × n matrix. Bands are exact at some rows and interpolated between them."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from statistician.gp.long.blocks import block
from statistician.gp.long.posterior import Projection, multiply
from statistician.kernels.normal_form import Term
from statistician.models.series.findings.reading import Z95, Reading

_PROBES = 16
_FOLDS = 10


class LongDecomposition:
    """A function is an array (2, parts): how much it holds of each part, and of each part's average.

    The parts are the level, the terms, and the groups of drivers.
    """

    def __init__(self, reading: Reading, terms: Sequence[Term], groups: Sequence[np.ndarray]) -> None:
        posterior: Any = reading.posterior
        self.reading, self.kept = reading, reading.space.view(reading.model).rows
        x, n = reading.series.x, len(self.kept)
        self.parts: list[Any] = [None, *terms, *range(len(groups))]
        probes = np.linspace(0, n - 1, _PROBES).round().astype(int)
        self.probe_x, weights = posterior.x[probes], np.zeros((_PROBES + 1, n))
        weights[np.arange(_PROBES), probes], weights[-1] = 1.0, 1 / n

        folds = np.array_split(np.arange(n), _FOLDS)
        alphas = np.zeros((len(x), 1 + _FOLDS))
        alphas[self.kept] = np.column_stack([posterior.alpha, *map(posterior.alpha_without, folds)])
        self.means: list[np.ndarray] = []
        self.held_out: list[np.ndarray] = []
        self.exact_sd: dict[int, np.ndarray] = {}
        projections = []

        def add_fixed(shape: np.ndarray, place: Any) -> None:
            loading, covariance = (
                np.zeros((len(weights), len(posterior.beta))),
                posterior.beta_covariance[place][:, place],
            )
            loading[:, place] = weights @ shape[self.kept]
            if shape.shape[1] < 64:
                self.exact_sd[len(self.means)] = np.sqrt(np.maximum(np.sum(shape @ covariance * shape, axis=1), 0))
            self.means.append(shape @ posterior.beta[place])
            self.held_out.append(self.means[-1][self.kept])
            projections.append(Projection(np.empty(0), np.zeros((len(weights),) * 2), None, loading))

        add_fixed(np.full((len(x), 1), np.sqrt(posterior.background.level)), posterior.places[-2])
        for term in terms:
            own = block(term, reading.form.switches, x, posterior.whole)
            if own.is_fixed:
                add_fixed(own.u, posterior.place(term))
                continue
            values = multiply(own, x, alphas)
            self.means.append(values[:, 0].copy())
            self.held_out.append(np.concatenate([values[self.kept[fold], 1 + i] for i, fold in enumerate(folds)]))
            projections.append(posterior.project([term], weights))
        for group in groups:
            add_fixed(reading.driver_columns[group].T, posterior.places[-1].start + group)
        self.covariance = np.array([[_covariance(a, b, posterior) for b in projections] for a in projections])

    def split(self, part: Any) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        whole, average = np.zeros((2, 2, len(self.parts)))
        place = self.parts.index(part)
        whole[0, place], average[1, place] = 1.0, isinstance(part, Term) and not part.periods and not part.gates
        return whole, average, whole - average

    def level(self) -> np.ndarray:
        return self.split(None)[0]

    def band(self, function: np.ndarray) -> np.ndarray:
        own, averaged = function
        cross = np.einsum("a,b,abp->p", own, averaged, self.covariance[:, :, :-1, -1])
        variance = np.einsum("a,b,abpp->p", own, own, self.covariance[:, :, :-1, :-1]) + 2 * cross
        variance += averaged @ self.covariance[:, :, -1, -1] @ averaged
        sd = np.interp(self.reading.series.x, self.probe_x, np.sqrt(np.maximum(variance, 0)))
        if own.sum() == 1 and not averaged.any():
            sd = self.exact_sd.get(int(own.argmax()), sd)
        return self._sum(function, self.means) + Z95 * sd * np.array([[0], [-1], [1]])

    def cv_error(self, function: np.ndarray) -> float:
        predicted = self.reading.scale.restore(self._sum(function, self.held_out))
        return float(np.abs(predicted - self.reading.series.values[self.kept]).mean())

    def _sum(self, function: np.ndarray, values: list[np.ndarray]) -> np.ndarray:
        return sum(
            (a * part + b * part.mean() for a, b, part in zip(*function, values, strict=True) if a or b), 0 * values[0]
        )


def _covariance(a: Projection, b: Projection, posterior: Any) -> np.ndarray:
    explained = 0.0 if a.whitened is None or b.whitened is None else a.whitened.T @ b.whitened
    return a.prior * (a is b) - explained + a.loading @ posterior.beta_covariance @ b.loading.T
