"""All that was asked of a series: checked before any search, and answered after it."""

from typing import NamedTuple

from msgspec import structs

from statistician.data.series import Series
from statistician.facts.series import SeriesFacts
from statistician.models.series.forecast.predictive import Predictive
from statistician.models.series.model import Dataset
from statistician.models.series.options import Options
from statistician.models.series.questions.chances import Window, answer, window
from statistician.models.series.questions.impact import Comparison, assess, comparisons
from statistician.models.series.questions.since import Earlier, check_same_series, compare
from statistician.parallel.progress import Progress, within
from statistician.parallel.workers import Mapper


class Asked(NamedTuple):
    given: Series
    events: list[Comparison]
    total: Window | None
    earlier: Earlier | None

    @staticmethod
    def of(given: Series, series: Series, options: Options, earlier: Earlier | None) -> "Asked":
        """`series` is the given one as it is modelled."""
        if earlier:
            check_same_series(given, earlier.series)
        total = window(given, series, options.totalled) if options.totalled else None
        return Asked(given, comparisons(series, options), total, earlier)

    @property
    def reach(self) -> int:
        """The future values that the answers need."""
        return self.total.reach if self.total else 0

    def answered(
        self, facts: SeriesFacts, data: Dataset, predictive: Predictive, mapper: Mapper, progress: Progress
    ) -> SeriesFacts:
        """`data` is what the findings came from, and `predictive` made the forecast."""
        options, series, count = data.options, predictive.series, len(self.events)
        if self.reach > facts.forecast.horizon:
            predictive = Predictive(predictive.ensemble, series, series.future(self.reach), mapper)
        if self.total or (options.above, options.below) != (None, None):
            ceiling = facts.running.ceiling if facts.running else None
            facts = structs.replace(facts, answers=answer(options, self.total, predictive, self.given, ceiling))
        stages = (within(progress, k / count, (k + 1) / count, "Forecasting without the event") for k in range(count))
        events = [assess(one, data, facts, mapper, next(stages)) for one in self.events]
        since = compare(self.given, facts, self.earlier, mapper) if self.earlier else None
        return structs.replace(facts, events=tuple(events), since=since)
