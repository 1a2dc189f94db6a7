"""Everything that the analysis of one series found. Sizes are in the reader's units, and times are as in files."""

from typing import Literal

import numpy as np
from msgspec import Struct

from statistician.facts.findings import Absence, AnyFinding, Time
from statistician.facts.history import History, Phase
from statistician.facts.questions import Answer, Impact, Since


class Fact(Struct, frozen=True, kw_only=True):
    pass


class Piece(Fact, frozen=True, kw_only=True):
    """One term of the model."""

    kernel: str  # with its parameters, in steps and on the standardised scale
    size: float  # the typical deviation where it applies
    first: float  # its effect at the first and last rows where it applies
    last: float


class Component(Fact, frozen=True, kw_only=True):
    expression: str
    pieces: tuple[Piece, ...]  # all noise is one component; any other has one piece
    unit: str
    r2: float  # of the sum of the components so far
    residual_r2: float  # the share that it explains of what the earlier ones left
    cv_error: float | None  # mean absolute error of that sum on blocks left out
    fitted: np.ndarray  # (n,) on the fitted scale, where the components add up
    effect: np.ndarray  # (3, n) mean, low and high; the first component's includes the level
    running: np.ndarray  # (3, n) the sum so far, in the data's units
    driver: str | None = None  # in place of a kernel: a regressor's name, or "" for the calendar's drivers
    jumps: int = 0  # of a walk with heavy-tailed steps
    title: str = ""
    text: str = ""
    outlook: str = ""  # what it assumes about the future


class Profile(Fact, frozen=True, kw_only=True):
    """One calendar cycle, averaged over its repeats."""

    cycle: str
    labels: tuple[str, ...]
    effect: np.ndarray  # (3, bins)
    unit: str
    weekend: np.ndarray | None = None  # when given, `effect` is of weekdays alone


class Curve(Fact, frozen=True, kw_only=True):
    """A regressor's effect, from that at its average."""

    name: str
    values: np.ndarray  # (m,)
    effect: np.ndarray  # (3, m)
    unit: str


class Holidays(Fact, frozen=True, kw_only=True):
    """The calendar that --holidays named."""

    calendar: str  # its code
    first_year: int  # that it covers in full
    last_year: int
    tested: bool  # some holiday falls within the record
    regional: tuple[str, ...]  # holidays in the record's last year that only some regions keep
    region: str | None  # one that keeps the first of them
    ending: bool | None  # whether weeks were taken to end on their dates; None where it does not matter
    unseen: tuple[str, ...] = ()  # holidays that the forecast holds and the record does not
    notes: tuple[str, ...] = ()


class Country(Fact, frozen=True, kw_only=True):
    """One whose holidays match dates that were found to recur."""

    code: str
    name: str
    dates: tuple[str, ...]  # the names of those findings


class Rival(Fact, frozen=True, kw_only=True):
    expression: str
    transform: str
    outliers: int
    drivers: int
    family: str = "normal"
    jumps: int = 0
    clusters: bool = False
    behind: float  # nats behind the best
    weight: float  # in the forecast
    move: str


class ModelFacts(Fact, frozen=True, kw_only=True):
    expression: str
    transform: Literal["none", "log", "boxcox", "logit"]
    kernel: str
    likelihood: str = "gaussian"  # as in --likelihood
    family: str = "normal"  # its distribution's name
    jumps: int = 0  # of a walk with heavy-tailed steps
    clusters: bool = False  # the walk's volatility does
    given: bool  # by the user, and not searched for
    criterion: str
    nll: float  # of the values in their own units, outliers aside
    bic: float
    log_evidence: float | None
    n_parameters: int
    solver: str
    sampled: int | None = None  # the rows that models were compared on, when those were not all
    tried: int
    set_aside: tuple[Time, ...]


class Limits(Fact, frozen=True, kw_only=True):
    """What forecasts cannot pass, and why."""

    low: float | None
    high: float | None
    reason: str


class Total(Fact, frozen=True, kw_only=True):
    """The sum of the next so many values."""

    steps: int
    cycle: str | None
    adds_up: bool  # when False, only the average means anything
    median: float
    lo95: float
    hi95: float
    any_next: float | None = None  # of values that can be zero: the chance that the next one is not zero


class Forecast(Fact, frozen=True, kw_only=True):
    horizon: int
    table: np.ndarray  # (6, h): mean, median, lo80, hi80, lo95, hi95
    paths: np.ndarray  # (3, h)
    total: Total
    ceiling: float | None = None  # of a running total


class Trial(Fact, frozen=True, kw_only=True):
    """One origin of the backtest."""

    origin: Time  # the last time seen
    expression: str
    rows: np.ndarray  # (m,) the rows that were forecast
    table: np.ndarray  # (6, m), as in Forecast
    error: float
    naive_error: float
    seasonal_error: float | None
    inside95: int


class Backtest(Fact, frozen=True, kw_only=True):
    """Errors are mean absolute errors in the data's units."""

    horizon: int
    season: float | None  # in steps
    n: int
    error: float
    naive_error: float
    seasonal_error: float | None
    inside80: int
    inside95: int
    effort: str
    trials: tuple[Trial, ...]
    basis: str = ""  # a hash of all that it was made from
    text: str = ""


class Check(Fact, frozen=True, kw_only=True):
    name: Literal["autocorrelation", "periodogram", "normality", "spread"]
    p_value: float  # corrected for the number of checks
    text: str = ""

    @property
    def passed(self) -> bool:
        return self.p_value >= 0.05


class Diagnostics(Fact, frozen=True, kw_only=True):
    """Of the standardised one-step errors."""

    checks: tuple[Check, ...]
    autocorrelation: np.ndarray  # (lags,) from lag 1
    autocorrelation_limit: float
    periodogram: np.ndarray  # (2, m): period in observations, power
    periodogram_limit: float
    quantiles: np.ndarray  # (4, n): expected, observed, low, high


class SeriesFacts(Fact, frozen=True, kw_only=True):
    model: ModelFacts
    findings: tuple[AnyFinding, ...]
    absences: tuple[Absence, ...]
    unsettled: tuple[AnyFinding, ...]  # likelier than not, but short of the bar
    components: tuple[Component, ...]
    baseline_error: float  # the cross-validated error of a constant
    profiles: tuple[Profile, ...]
    curves: tuple[Curve, ...]
    bounds: Limits
    forecast: Forecast
    backtest: Backtest | None
    diagnostics: Diagnostics
    path: tuple[Rival, ...]
    rivals: tuple[Rival, ...]
    heavy_tails: bool
    intermittent: bool = False  # only in results of format 1
    blind_forecast: bool  # the regressors have no future values, so the forecast is made without them
    holidays: Holidays | None = None
    country: Country | None = None
    running: Forecast | None = None  # of a running total. All the rest is then about its additions
    resets: tuple[Time, ...] = ()  # when that total had started again from zero
    headline: str = ""  # these three are empty in results of format 1
    phases: tuple[Phase, ...] = ()
    history: History | None = None
    events: tuple[Impact, ...] = ()
    answers: tuple[Answer, ...] = ()
    since: Since | None = None
