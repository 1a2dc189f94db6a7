"""Page one of real series, audited against their raw values.

The checks read only result.json and the values, and share no code with the product. As a control, the same
statements are also checked against each series in reverse order, where most dated ones should fail.
"""

import argparse
import json
import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
import real_series
from common import in_parallel, verdict

import statistician

Check = tuple[str, bool, str]  # the kind of statement, whether it passed, and its words


class Plain:
    """A series with its seasons taken out by classical decomposition."""

    def __init__(self, values: pd.Series, result: dict) -> None:
        self.index, self.raw, self.n = values.index, values.to_numpy(), len(values)
        self.is_dated = isinstance(self.index, pd.DatetimeIndex)
        self.t = ((self.index - self.index[0]).days / 365.25 if self.is_dated else self.index).to_numpy(float)
        self.y, self.height = self.raw.copy(), float(np.ptp(np.quantile(self.raw, [0.005, 0.995])))
        for cycle in sorted((f for f in result["findings"] if f["type"] == "period"), key=lambda f: f["period"]):
            days = 365.25 if cycle["period_unit"].startswith("day") and (self.is_dated or self.t[0] > 1_000) else 1
            self.y = self.deseasonalised(cycle["period"] / days, "cycle" in cycle)
        self.noise = float(np.abs(np.diff(self.y, 2)).mean() * np.sqrt(np.pi / 12))

    def deseasonalised(self, period: float, is_fixed: bool) -> np.ndarray:
        """A cycle that the calendar does not fix is averaged away."""
        y, lap = pd.Series(self.y), max(2, round(period / np.median(np.diff(self.t))))
        mean = y.rolling(lap, center=True).mean().interpolate(limit_direction="both")
        if not is_fixed:
            return mean.to_numpy() if lap > 3 else self.y
        parts, by_ratio = np.round((self.t - self.t[0]) / period * lap) % lap, y.min() > 0
        gaps = (y / mean if by_ratio else y - mean).groupby(parts)
        season = gaps.transform(lambda own: own.rolling(7, 1, center=True).median())
        return (y / season if by_ratio else y - season).to_numpy()

    def row(self, time: str | float) -> int:
        when = pd.Timestamp(time) if isinstance(time, str) else time
        when = when.year if isinstance(time, str) and not self.is_dated else when
        return int(np.argmin(np.abs(self.index - when)))

    def near(self, row: int, value: float) -> bool:
        """Whether a level lies among the means of the 1, 3, 7 and n/8 values about a row, give or take their noise."""
        halves = (0, 1, 3, self.n // 16)
        means = [self.y[max(row - half, 0) : row + half + 1].mean() for half in halves]
        slack = 0.03 * self.height + self.noise / 2
        return bool(min(means) - slack <= value <= max(means) + slack)

    def line(self, first: int, last: int, values: np.ndarray | None = None) -> tuple[float, float]:
        """The least-squares change over some rows, and its standard error under independent noise."""
        t, y = self.t[first : last + 1], (self.y if values is None else values)[first : last + 1]
        if len(t) < 2:
            return 0.0, self.noise
        return float(np.polyfit(t, y, 1)[0] * np.ptp(t)), float(self.noise * np.ptp(t) / t.std() / np.sqrt(len(t)))

    def difference(self, before: float, after: float, unit: str) -> float:
        return 100 * (after / before - 1) if unit.startswith("%") and before else after - before


def agrees(finding: dict, measured: float) -> bool:
    """Within the stated range, or within a third of the stated size."""
    return finding["low"] <= measured <= finding["high"] or abs(measured / finding["size"] - 1) < 1 / 3


def stretch_holds(plain: Plain, stretch: dict) -> bool:
    first, last = plain.row(stretch["start"]), plain.row(stretch["end"])
    (change, error), rows = plain.line(first, last), plain.y[first : last + 1]
    if stretch["direction"] == "flat":
        centres, slack = (rows.mean(), np.median(rows)), 0.03 * plain.height + 2 * plain.noise / np.sqrt(len(rows))
        return (
            min(centres) - slack <= stretch["to"] <= max(centres) + slack and abs(change) < plain.height / 3 + 2 * error
        )
    sign = 1 if stretch["direction"] == "up" else -1
    goes = sign * change > 0 or sign * (rows[-1] - rows[0]) > 0
    return goes and plain.near(first, stretch["from"]) and plain.near(last, stretch["to"])


def spread(values: np.ndarray, by_ratio: bool) -> float:
    steps = np.diff(np.log(values) if by_ratio else values)
    return float(np.abs(steps - np.median(steps)).mean()) if len(steps) > 1 else float(np.abs(steps).sum())


def finding_holds(plain: Plain, finding: dict, others: list[dict]) -> bool | None:
    """None for a finding that has no date."""
    y, kind, what, unit, n = plain.y, finding["type"], finding.get("what"), finding["unit"], plain.n
    if kind == "outlier":
        row = plain.row(finding["time"])
        around = np.median(np.delete(y[max(row - 3, 0) : row + 4], min(row, 3)))
        return plain.raw[row] == finding["observed"] and (y[row] - around) * finding["size"] > 0
    if kind == "trend":
        if any(other["type"] == "change" and other["what"] == "level" for other in others):
            return plain.line(0, n - 1)[0] * finding["size"] > 0 or np.median(np.diff(y)) * finding["size"] > 0
        per = {"month": 12, "week": 365.25 / 7, "day": 365.25}.get(unit.split()[-1], 1) if plain.is_dated else 1
        in_percent = unit.startswith("%")
        rate = plain.line(0, n - 1, np.log(y.clip(y[y > 0].min())) if in_percent else y)[0] / np.ptp(plain.t) / per
        return agrees(finding, 100 * np.expm1(rate) if in_percent else rate)
    if kind not in ("change", "episode") or what == "shape":
        return None
    first = plain.row(finding.get("earliest", finding.get("start")))
    last = plain.row(finding.get("latest", finding.get("end")))
    if what == "level" and "earliest" in finding:
        first += finding.get("gradual", False)  # such a change starts from the value at its first date
        sides = [(y[max(first - k, 0) : first].mean(), y[last : last + k].mean()) for k in (1, 3, max(n // 10, 4))]
        return any(agrees(finding, plain.difference(before, after, unit)) for before, after in sides)
    reach = max(last - first + 1, 4) if kind == "episode" else max(n // 5, 5)
    before, inside, after = y[max(first - reach, 0) : first], y[first : last + 1], y[last + 1 : last + 1 + reach]
    if what == "level":
        sides = [np.append(before[-k:], after[:k]).mean() for k in (1, max(reach // 2, 1), reach)]
        return any(agrees(finding, plain.difference(side, inside.mean(), unit)) for side in sides)
    if what == "slope":
        old, new = (np.polyfit(np.arange(len(side)), side, 1)[0] for side in (before, np.append(y[last], after)))
        ratios = (new - old, new / after.mean() - old / before.mean())
        return any(ratio * finding["size"] > 0 for ratio in ratios)
    own = y[max(first - 1, 0) : last + 2] if kind == "episode" else y[last:]
    rest = [y[:first], y[last + 1 :]] if kind == "episode" else [y[:first]]
    return any(
        (spread(own, by_ratio) - np.mean([spread(side, by_ratio) for side in rest if len(side) > 1])) * finding["size"]
        > 0
        for by_ratio in (False, True)[: 1 + (y.min() > 0)]
    )


def deviations(values: np.ndarray) -> float:
    distances = np.abs(values - np.median(values))
    return float(distances.max() / max(1.4826 * np.median(distances), 1e-300))


def absence_holds(plain: Plain, absence: dict) -> bool | None:
    y, n, scale = (
        pd.Series(plain.y),
        plain.n,
        abs(plain.y.mean()) / 100 if absence.get("unit", "").startswith("%") else 1,
    )
    if absence.get("too_short") or absence.get("between_changes"):
        return None
    if absence["type"] == "trend":
        per = (
            {"month": 12, "week": 365.25 / 7, "day": 365.25}.get(absence["unit"].split()[-1], 1)
            if plain.is_dated
            else 1
        )
        return abs(plain.line(0, n - 1)[0]) / np.ptp(plain.t) / per <= max(-absence["low"], absence["high"]) * scale
    if absence["type"] == "change":
        return deviations(np.diff(plain.y)) < 5
    if absence["type"] == "outlier":
        return deviations((y - y.rolling(7, 1, center=True).mean()).to_numpy()) < 5
    if "cycle" not in absence:  # no lag has a clear second peak of correlation
        left = y - np.polyval(np.polyfit(plain.t, y, 1), plain.t)
        correlations = np.array([left.autocorr(lag) for lag in range(1, n // 3)])
        return bool(np.max(correlations * (np.minimum.accumulate(correlations) < 0)) < max(0.4, 3.5 / np.sqrt(n)))
    period = 1.0 if absence["cycle"] == "year" else 7 / 365.25
    lap = round(period / np.median(np.diff(plain.t)))
    smooth = y.rolling(lap, center=True).mean()
    left = (y / smooth - 1) * 100 if scale != 1 else y - smooth
    parts = left.groupby(np.round(plain.t % period / period * min(lap, 12)) % min(lap, 12)).agg(["mean", "sem"])
    return bool((parts["mean"].abs() - 2 * parts["sem"]).max() <= absence["high"])


def checks(plain: Plain, result: dict) -> Iterator[Check]:
    for phase in result["phases"]:
        yield "phase", stretch_holds(plain, phase), phase["text"]
    for move in result["history"]["told"]:
        yield "move", stretch_holds(plain, move), str({key: move[key] for key in ("start", "end", "from", "to")})
    for finding in result["findings"]:
        if (holds := finding_holds(plain, finding, result["findings"])) is not None:
            yield finding["type"], bool(holds), finding["text"]
    for absence in result["absences"]:
        if (holds := absence_holds(plain, absence)) is not None:
            yield "absence", bool(holds), absence["text"]


def largest_move(plain: Plain, result: dict) -> Check | None:
    """That of a running median over a tenth of the rows. None where noise alone could make it."""
    window = max(plain.n // 20 * 2 + 1, 3)
    smooth = pd.Series(plain.y).rolling(window, window // 2 + 1, center=True).median().to_numpy()
    first, last = sorted((int(smooth.argmin()), int(smooth.argmax())))
    size = smooth[last] - smooth[first]
    if abs(size) < max(plain.height / 4, 8 * plain.noise / np.sqrt(window)):
        return None
    # Page one must name, in figures that it prints, moves that go the same way in that time and make half as much.
    words = f"{result['headline']} {result['history']['text']}".replace("−", "-").replace(",", "")
    numbers = re.findall(r"(-?\d+\.?\d*)( million| billion|)", words)
    printed = np.array([float(digits) * {" million": 1e6, " billion": 1e9, "": 1}[word] for digits, word in numbers])
    covered = np.zeros(plain.n)
    for move in result["history"]["told"]:
        start, end, own = plain.row(move["start"]), plain.row(move["end"]), (move["to"] - move["from"]) / size
        if own > 0 and np.abs(printed - move["to"]).min() < plain.height / 25:
            covered[start:end] = np.maximum(covered[start:end], own / (end - start))
    share = covered[max(first - window // 2, 0) : last + window // 2].sum()
    return "largest move", bool(share > 0.5), f"{size:+.4g} from {plain.index[first]} to {plain.index[last]}: {words}"


def audit(name: str) -> tuple[list[Check], list[Check]]:
    values = real_series.series(name)
    result = json.loads(statistician.analyze(values, backtest=False, jobs=1).files(())["result.json"])
    if result["data"]["kind"] == "cumulative":
        values = values.diff().dropna()
    plain, reversed_ = (Plain(own, result) for own in (values, pd.Series(values.to_numpy()[::-1], values.index)))
    return [*checks(plain, result), *filter(None, [largest_move(plain, result)])], list(checks(reversed_, result))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--listing", type=Path, default=real_series.LISTED)
    names = real_series.names(parser.parse_args().listing)
    made, passed, control = Counter[str](), Counter[str](), []
    for name, (own, reversed_) in zip(names, in_parallel(audit, names), strict=True):
        control += [holds for kind, holds, _ in reversed_ if kind != "absence"]
        for kind, holds, words in own:
            made[kind] += 1
            passed[kind] += holds
            print(f"{name}, {kind}: {words}\n" * (not holds), end="")
    print(f"\n{len(names)} series:", ", ".join(f"{kind} {passed[kind]}/{count}" for kind, count in made.items()))
    print(f"Against the reversed values, {np.mean(control):.1%} of the dated statements pass.")
    mentioned, moves = passed.pop("largest move"), made.pop("largest move")
    verdict("statements that the values bear out", passed.total() / made.total(), low=0.98)
    verdict("largest sustained moves mentioned", mentioned / moves, low=0.95)


if __name__ == "__main__":
    main()
