"""A country's holidays, each under one identity, however the `holidays` package labels it from year to year."""

import re
import threading
import unicodedata
import warnings
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date
from functools import lru_cache
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
from dateutil.easter import EASTER_ORTHODOX, EASTER_WESTERN, easter

from statistician.data.notes import listing
from statistician.errors import InputError

OBSERVED = " (observed)"
HOLY_WEEK = np.arange(-6, 2)  # to Easter Monday, in days from Easter Sunday
_FEWEST_MATCHES, _MOST_ALIKE, _LARGE = 3, 6, 1.2  # for `likeliest_country`
_IN_LIEU_DAYS = 7  # the furthest that a day off lies from the holiday that it is given for
_LUNAR_YEARS = (353, 354, 355, 356, 383, 384, 385)  # days in 12 or 13 lunar months
_WARNINGS = threading.Lock()  # catch_warnings changes the whole process's state


@dataclass(frozen=True, eq=False)
class Holiday:
    days: np.ndarray  # (n,) ascending datetime64[D]
    names: tuple[str, ...]  # what it was called on each of them
    observed: np.ndarray  # (m,) the days off given in lieu of it, or to bridge it to a weekend

    def name_on(self, day: np.datetime64) -> str:
        return self.names[max(int(np.searchsorted(self.days, day, "right")) - 1, 0)]


@dataclass(frozen=True, eq=False)
class Calendar:
    country: str
    region: str | None
    first: int  # the years for which it is complete
    last: int
    by_name: dict[str, Holiday]  # under every name that each has had
    labels: "_Labels"

    def find(self, label: str) -> tuple[Holiday | None, bool]:
        """The holiday behind a name or any label of it, and whether the label is of its days in lieu."""
        name, in_lieu = self.labels.strip(label.removesuffix(OBSERVED))
        return self.by_name.get(name), in_lieu or label.endswith(OBSERVED)

    @property
    def code(self) -> str:
        return f"{self.country}-{self.region}" if self.region else self.country

    @property
    def holidays(self) -> list[Holiday]:
        return list(dict.fromkeys(self.by_name.values()))


@lru_cache(maxsize=32)
def holiday_calendar(place: str) -> Calendar:
    """`place` is a country's code or name, with an optional region's, as in US-CA or GB-England."""
    country, region = _resolve(place)
    blank = _package_calendar(country, region)[0]
    years = range(blank.start_year, blank.end_year + 1)
    kept, partial = _package_calendar(country, region, years)
    own, observed = _sort_days(kept, _package_calendar(country, region, years, observed=False)[0])
    by_name: dict[str, Holiday] = {}
    for names in _renamings(own):
        named = dict(sorted((day, name) for name in names for day in own[name]))
        in_lieu = sorted({day for name in names for day in observed[name]} - set(named))
        days, extra = (np.array([*group], "datetime64[D]") for group in (named, in_lieu))
        by_name |= dict.fromkeys(names, Holiday(days, tuple(named.values()), extra))
    complete = [year for year in years if year not in partial] or years
    return Calendar(country, region, complete[0], complete[-1], by_name, _Labels(blank))


def regional_holidays(calendar: Calendar, first: date, last: date) -> tuple[list[str], str | None]:
    """Holidays between two dates that only regions keep, the most widely kept first, and a region that has it."""
    if calendar.region:
        return [], None
    years = range(first.year, last.year + 1)
    national = _package_calendar(calendar.country, None, years)[0]
    extra: dict[str, list[str]] = {}
    for region in national.subdivisions:
        local = _package_calendar(calendar.country, region, years, observed=False)[0]
        days = [day for day in sorted(local) if first <= day <= last and day not in national]
        labels = _Labels(local)
        extra[region] = [*dict.fromkeys(labels.strip(name)[0] for day in days for name in local.get_list(day))]
    names = [name for name, _ in Counter(name for names in extra.values() for name in names).most_common() if name]
    return names, next((region for region in extra if names and names[0] in extra[region]), None)


def holy_weeks(first: np.datetime64, last: np.datetime64, orthodox: bool) -> np.ndarray:
    start, end = pd.DatetimeIndex([first, last]).year
    sundays = [easter(year, EASTER_ORTHODOX if orthodox else EASTER_WESTERN) for year in range(start, end + 1)]
    return (np.array(sundays, "datetime64[D]")[:, None] + HOLY_WEEK).ravel()


def keeps_orthodox_easter(calendar: Calendar) -> bool:
    """Whether some holiday falls in the Orthodox Holy Week every year, and none in the Western."""
    first, last = np.array(["2000-01-01", "2030-12-31"], "datetime64[D]")
    recent = [holiday.days[(first <= holiday.days) & (holiday.days <= last)] for holiday in calendar.holidays]
    western, orthodox = (
        any(len(days) > 5 and np.isin(days, holy).all() for days in recent)
        for holy in (holy_weeks(first, last, False), holy_weeks(first, last, True))
    )
    return orthodox and not western


def likeliest_country(recurring: list[list[date]]) -> tuple[str, str, list[int]] | None:
    """The code and name of the country whose holidays are most like some recurring dates, and which of them match.

    Likeness is the F-score of the two sets, with a prior for countries that are large enough to have regions. None
    when too few dates match, or only such as many countries keep.
    """
    from holidays.registry import COUNTRIES

    if len(recurring) < _FEWEST_MATCHES:
        return None
    years, found = sorted({day.year for days in recurring for day in days}), []
    for name, code, *_ in COUNTRIES.values():
        calendar = _package_calendar(code, None, years, observed=False)[0]
        if calendar.parent_entity is None:  # a territory keeps its mainland's
            matches = [k for k, days in enumerate(recurring) if sum(day in calendar for day in days) > len(days) / 2]
            likeness = len(matches) / (len(recurring) + len(calendar) / len(years))
            found.append((likeness * (_LARGE if calendar.subdivisions else 1), matches, code, name))
    _, matches, code, name = max(found)
    if len(matches) < _FEWEST_MATCHES or sum({*matches} <= {*other} for _, other, *_ in found) > _MOST_ALIKE:
        return None
    return code, re.sub("(?<=[a-z])(?=[A-Z])", " ", name), matches


def _resolve(place: str) -> tuple[str, str | None]:
    """The package's codes. Names of countries and of regions may both hold hyphens, so each is tried as the divide."""
    from holidays.registry import COUNTRIES, FINANCIAL

    countries = {_folded(name): names[1] for names in (*FINANCIAL.values(), *COUNTRIES.values()) for name in names}
    for divide in [len(place), *(found.start() for found in re.finditer("-", place))]:
        country, wanted = countries.get(_folded(place[:divide])), place[divide + 1 :].strip()
        if country is None:
            continue
        if not wanted:
            return country, None
        blank = _package_calendar(country, None)[0]
        regions = {code: code for code in blank.subdivisions} | dict(blank.subdivisions_aliases)
        alike = {_folded(name): code for name, code in regions.items()}
        if region := regions.get(wanted) or alike.get(_folded(wanted)):
            return country, region
        for spelling in (wanted, wanted.upper()):  # the package still accepts some codes that it no longer lists
            try:
                return country, _package_calendar(country, spelling)[0].subdiv
            except NotImplementedError:
                continue
        known = f"Its regions are {listing(blank.subdivisions, 20)}." if regions else "It has no regions."
        raise InputError(f"--holidays knows no region '{wanted}' in {country}. {known}")
    raise InputError(f"--holidays knows no '{place}'. Give a country's code, such as US or DE, or US-CA for a region.")


def _folded(name: str) -> str:
    """Without case, accents, spaces or punctuation."""
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKD", name).casefold()))


def _package_calendar(
    country: str, region: str | None, years: Iterable[int] = (), observed: bool = True
) -> tuple[Any, set[int]]:
    """The package's calendar in English, whatever the user's locale, and the years that it warns are incomplete."""
    import holidays

    entity, partial = getattr(holidays, country), set()
    language = "en_US" if "en_US" in entity.supported_languages else entity.default_language
    with _WARNINGS, warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        calendar = entity(subdiv=region, language=language, observed=observed)
        for year in years:
            caught.clear()
            calendar.get(date(year, 1, 1))  # looking a day up fills in its year
            if any(warning.category is UserWarning for warning in caught):
                partial.add(year)
    calendar.expand = False
    return calendar, partial


class _Labels:
    """What a calendar wraps round a holiday's name, such as `%s (estimated)` or `Alternative holiday for %s`."""

    def __init__(self, calendar: Any) -> None:
        def patterns(*attributes: str) -> list[re.Pattern[str]]:
            labels = [calendar.tr(label) for name in attributes if (label := getattr(calendar, name, "%s")) != "%s"]
            return [re.compile(re.escape(label).replace("%s", "(.+)")) for label in labels if label != "%s"]

        self.substituted = patterns("substituted_label")
        self.observed = patterns("observed_estimated_label", "observed_label", "observed_label_before")
        self.estimated = patterns("estimated_label")

    def strip(self, name: str) -> tuple[str, bool]:
        """The holiday's own name, empty if the label hides it, and whether the day is given in lieu."""
        if any(pattern.fullmatch(name) for pattern in self.substituted):
            return "", True
        for pattern in (*self.observed, *self.estimated):
            if found := pattern.fullmatch(name):
                inner, in_lieu = self.strip(found[1])
                return inner, in_lieu or pattern in self.observed
        return name, False


def _sort_days(kept: Any, nominal: Any) -> tuple[dict[str, list[date]], dict[str, list[date]]]:
    """Each name's own days, and its days in lieu. `nominal` is the calendar with no day moved off a weekend."""
    labels = _Labels(kept)

    def entries(calendar: Any) -> list[tuple[date, str, bool]]:
        return [(day, *labels.strip(name)) for day in sorted(calendar) for name in calendar.get_list(day)]

    fixed = [(day, name) for day, name, in_lieu in entries(nominal) if not in_lieu]
    is_fixed, listed = set(fixed), entries(kept)
    stays = {(day, name) for day, name, in_lieu in listed if not in_lieu} & is_fixed
    own, observed = defaultdict(list), defaultdict(list)
    for day, name, _ in listed:
        if (day, name) in stays:
            own[name].append(day)
            continue
        place = bisect_left(fixed, (day, ""))
        near = [entry for entry in fixed[max(place - 9, 0) : place + 9] if abs((entry[0] - day).days) <= _IN_LIEU_DAYS]
        origin = min(near, key=lambda entry: (entry[1] != name, abs(entry[0] - day)), default=None)
        if origin in stays:
            observed[origin[1]].append(day)
        else:  # the holiday itself was moved, or none is near
            own[origin[1] if origin else name or "Day off"].append(day)
    return own, observed


def _renamings(own: dict[str, list[date]]) -> list[tuple[str, ...]]:
    """The names of each holiday. The King's Birthday takes over where the Queen's stops, and they share no year."""
    years: dict[tuple[str, ...], set[int]] = {(name,): {day.year for day in days} for name, days in own.items()}
    starts = [
        (day, name)
        for name, days in own.items()
        for before, day in pairwise([date.min, *days])
        if day.year > before.year + 1
    ]
    for start, name in sorted(starts):
        new = next(names for names in years if name in names)
        for old, held in years.items():
            if start.year - 1 in held and held.isdisjoint(years[new]):
                last = [day for earlier in old for day in own[earlier] if day.year == start.year - 1]
                regular = start.year - 2 in held and len(years[new]) > 2  # one-offs follow no rule
                if any(_recurs(day, start, moving=regular) for day in last):
                    years[old + new] = years.pop(old) | years.pop(new)
                    break
    return list(years)


def _recurs(day: date, later: date, moving: bool) -> bool:
    """Whether `later` is the same date a year on, or if `moving` the same weekday, lunar date or day of Easter."""
    gaps = (364, 371, *_LUNAR_YEARS, (easter(later.year) - easter(day.year)).days)
    return (day.month, day.day) == (later.month, later.day) or (moving and (later - day).days in gaps)
