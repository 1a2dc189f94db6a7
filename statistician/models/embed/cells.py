"""The cells that are fitted: distinct rows, up to a limit, and the columns that have a link to another."""

from dataclasses import dataclass

import numpy as np

from statistician.data.tables.measures import Measures
from statistician.models.embed.links import linked_columns


@dataclass(frozen=True)
class Cells:
    standard: np.ndarray  # (N, D) standardised, the views side by side
    places: np.ndarray  # (n,) where each of the table's rows is among them, or −1
    columns: np.ndarray  # (D,) in the table
    views: np.ndarray  # (D,) the number of each column's view
    centres: np.ndarray  # (D,)
    scales: np.ndarray

    @staticmethod
    def of(measures: Measures, values: np.ndarray, most: int, rng: np.random.Generator) -> "Cells":
        """Rows in time are all kept, in the table's order."""
        if timing := measures.timing:
            rows = places = np.arange(len(values))
            recordings = map(timing.rows, range(len(timing.names)))
            is_linked = linked_columns(values, np.hstack([[own[:-1], own[1:]] for own in recordings]))
        else:
            rows, places = _sample(values, measures.originals, most, rng)
            is_linked = linked_columns(values[rows])
        pairs = [(column, view) for view, own in enumerate(measures.views) for column in own if is_linked[column]]
        columns, views = np.array(pairs, int).reshape(-1, 2).T
        chosen = values[np.ix_(rows, columns)]
        centres, scales = np.nanmean(chosen, axis=0), np.nanstd(chosen, axis=0)
        return Cells((chosen - centres) / scales, places, columns, views, centres, scales)

    @property
    def widths(self) -> list[int]:
        return np.unique(self.views, return_counts=True)[1].tolist()

    @property
    def rounding_variances(self) -> np.ndarray:
        """(D,). With less noise than this, a factor could pay its way by sorting the rows on one coarse column."""
        steps = [np.median(np.diff(np.unique(column[~np.isnan(column)]))) for column in self.standard.T]
        return np.minimum(np.square(steps) / 12, 0.5)


def _sample(
    values: np.ndarray, equals: np.ndarray | None, most: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """The same rows whatever the file's order. Among fine measurements, rows that repeat in every column count once.

    `equals` gives one number to the rows of the table that are equal, identifiers included.
    """
    filled = np.nan_to_num(values, nan=np.inf)
    _, rows, originals = np.unique(
        filled if equals is None else np.c_[filled, equals], axis=0, return_index=True, return_inverse=True
    )
    if max(len(np.unique(column)) for column in filled.T) > len(rows) / 4 + 10:
        originals = rows[originals]
    else:
        rows, originals = np.lexsort(filled.T), np.arange(len(values))
    rows = rng.permutation(rows[~np.isnan(values[rows]).all(1)])[:most]
    places = np.full(len(values), -1)
    places[rows] = np.arange(len(rows))
    return rows, places[originals]
