"""A document's charts as JSON for the dashboard's scripts. Dates are milliseconds since 1970."""

import base64
from collections.abc import Sequence
from dataclasses import is_dataclass
from typing import Any

import numpy as np

from statistician.facts.charts import Chart, Heat
from statistician.facts.thinning import thinned
from statistician.report import style
from statistician.report.charts.layout import horizontal_values
from statistician.report.document import Bullets, Figure
from statistician.report.formats.templating import Item

_COLUMNS = 5_000  # of thinned points, shared among the charts


def chart_data(items: Sequence[Item]) -> dict[str, Any]:
    """Each distinct array is stored once, in base64, and stands as `{"array": its place}`."""
    arrays: dict[tuple[int, str], int] = {}

    def plain(value: Any) -> Any:
        if isinstance(value, np.ndarray | np.datetime64):
            numbers = _numbers(np.asarray(value))
            return {"array": arrays.setdefault(_packed(numbers), len(arrays))} if numbers.ndim else float(numbers)
        if isinstance(value, tuple):
            return [plain(item) for item in value]
        if is_dataclass(value):
            extra: dict[str, Any] = {"grain": _grain(value)} if isinstance(value, Chart) else {}
            extra |= {"x": plain(value.x), "y": plain(value.y)} if isinstance(value, Heat) else {}
            return {"kind": type(value).__name__, **{k: plain(v) for k, v in vars(value).items()}, **extra}
        return value.item() if isinstance(value, np.generic) else value

    count = sum(len(item.block.charts) for item in items if isinstance(item.block, Figure))

    def shown(chart: Chart, share: int) -> Any:
        columns = share * _COLUMNS // max(count, 20)
        return plain(thinned(chart, columns, latest=2 * columns))

    figures, marks = [], None
    for item in items:
        if isinstance(item.block, Bullets) and item.block.marks:
            marks = {"list": item.number, "layers": [shown(Chart(layers), 3)["layers"] for layers in item.block.marks]}
        elif isinstance(item.block, Figure):
            charts = [shown(chart, 12 if item.block.tall else 1) for chart in item.block.charts]
            figures.append({"number": item.number, "tall": item.block.tall, "charts": charts, "marks": marks})
            marks = None
    look: dict[str, Any] = {
        "colours": style.ROLE_COLOURS,
        "muted": style.MUTED,
        "grid": style.GRID,
        "font": style.FAMILY,
    }
    look |= {"groups": style.GROUP_COLOURS, "heat": style.HEAT_COLOURS, "missing": style.MISSING_COLOUR}
    return {"figures": figures, "arrays": list(arrays), "look": look}


def _numbers(values: np.ndarray) -> np.ndarray:
    if values.dtype.kind == "M":
        values = (values.astype("datetime64[us]") - np.datetime64(0, "us")) / np.timedelta64(1, "ms")
    return np.where(np.isfinite(values), values, np.nan).astype("<f8")


def _packed(numbers: np.ndarray) -> tuple[int, str]:
    """The bytes in each number, and all of them. Four do for a curve, but positions and counts must stay exact."""
    present = numbers[~np.isnan(numbers)]
    size, spread = np.abs(present).max(initial=0), np.ptp(present) if len(present) else 0
    is_curve = np.any(present % 1) and np.any(np.diff(present) < 0) and 1e-30 < size < min(100 * spread, 1e30)
    width = 4 if is_curve else 8
    return width, base64.b64encode(numbers.astype(f"<f{width}").tobytes()).decode()


def _grain(chart: Chart) -> str | None:
    """The coarsest unit that names every date on a chart. None when its horizontal values are numbers."""
    dates = [values for values in map(horizontal_values, chart.layers) if values.dtype.kind == "M"]
    if not dates:
        return None
    exact = (unit for unit in "YMDms" if all(np.all(some.astype(f"datetime64[{unit}]") == some) for some in dates))
    return next(exact, "ms")
