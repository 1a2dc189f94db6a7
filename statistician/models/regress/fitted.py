"""The chosen model, as it is saved, and its predictions in the file's units."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from statistician.gp.tabular.posterior import Posterior
from statistician.gp.tabular.rows import Rows
from statistician.gp.tabular.structure import Structure
from statistician.models.regress.layers import DeepModel
from statistician.models.regress.mixtures import Tails, predict

_CHUNK = 2000


@dataclass(frozen=True)
class Units:
    """Of each column and, last, of the target. Categories keep their codes."""

    centres: np.ndarray
    scales: np.ndarray

    @staticmethod
    def of(table: np.ndarray, levels: tuple[int, ...]) -> "Units":
        is_number = np.array([*levels, 0]) == 0
        return Units(np.nanmean(table, axis=0) * is_number, np.where(is_number, np.nanstd(table, axis=0), 1.0))

    def standard(self, x: np.ndarray) -> np.ndarray:
        return (x - self.centres[: x.shape[1]]) / self.scales[: x.shape[1]]

    def original(self, values: np.ndarray, column: int = -1) -> np.ndarray:
        return self.centres[column] + self.scales[column] * values


@dataclass(frozen=True)
class Fitted:
    units: Units
    pool: np.ndarray  # rows to fill gaps from
    tails: Tails
    grammar: tuple[Structure, Rows] | None
    deep: DeepModel | None

    def regressor(self) -> Posterior | DeepModel:
        model = Posterior(*self.grammar) if self.grammar else self.deep
        assert model is not None
        return model

    def table(self, model: Posterior | DeepModel, x: np.ndarray, y: np.ndarray | None) -> pd.DataFrame:
        """The columns of predictions.csv."""
        units, chunks = self.units, []
        for rows in (slice(start, start + _CHUNK) for start in range(0, len(x), _CHUNK)):
            mixture = predict(model, units.standard(x[rows]), self.pool, model.levels).widened(self.tails)
            columns = {"mean": units.original(mixture.mean), "sd": units.scales[-1] * mixture.sd}
            columns |= {
                "lo95": units.original(mixture.quantile(0.025)),
                "hi95": units.original(mixture.quantile(0.975)),
            }
            if y is not None:
                standard = (y[rows] - units.centres[-1]) / units.scales[-1]
                columns["log_density"] = mixture.log_density(standard) - np.log(units.scales[-1])
            chunks.append(pd.DataFrame(columns))
        return pd.concat(chunks, ignore_index=True)
