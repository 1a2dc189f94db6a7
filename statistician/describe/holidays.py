"""What a calendar of holidays could not test, in words."""

from statistician.data.time.calendar import dates
from statistician.describe.findings import period_word
from statistician.describe.numbers import join, sentence, some
from statistician.describe.voice import Voice
from statistician.facts.series import Holidays


def describe_no_effect(holidays: Holidays, voice: Voice) -> str:
    first, last = dates(voice.axis, voice.series.times[[0, -1]]).year
    start, end = max(first, holidays.first_year), min(last, holidays.last_year)
    if start > end:
        return f"Holidays could not be tested: {_covers(holidays)}."
    if not holidays.tested:
        return f"Holidays could not be tested: none in the calendar for {holidays.calendar} falls on these dates."
    if (start, end) != (first, last):
        years = f"in {start}" if start == end else f"from {start} to {end}"
        return f"No holiday effect was found {years}. The calendar does not cover the other years."
    return "No holiday effect was found."


def describe_calendar(holidays: Holidays, horizon: int, voice: Voice) -> tuple[str, ...]:
    series, notes = voice.series, []
    first, last = dates(voice.axis, series.times[[0, -1]]).year
    furthest = dates(voice.axis, series.future_times(horizon)).year[-1]
    if first < holidays.first_year or furthest > holidays.last_year:
        fitted = holidays.first_year <= first and last <= holidays.last_year
        notes.append(
            sentence(
                f"{_covers(holidays)}, so {'the forecast' if fitted else 'the model'} lacks holidays in other years"
            )
        )
    if unseen := holidays.unseen:
        is_, it = ("are", "they") if unseen[1:] else ("is", "it")
        notes.append(f"{some(unseen, 3)} {is_} not in the record, so {it} {is_} forecast like the other holidays.")
    if holidays.ending is not None:
        edge = "end" if holidays.ending else "start"
        notes.append(f"Each {period_word(voice)} was taken to {edge} on its date.")
    if holidays.regional:
        notes.append(
            f"Holidays kept in only part of {holidays.calendar}, such as {join(list(holidays.regional[:2]))}, were not "
            f"tested. To test them, name a region, as in --holidays {holidays.calendar}-{holidays.region}."
        )
    return tuple(notes)


def _covers(holidays: Holidays) -> str:
    return f"the calendar for {holidays.calendar} covers {holidays.first_year} to {holidays.last_year}"
