"""Months that are listed under a fiscal year, and so run on into the next calendar year."""

import numpy as np
import pandas as pd

from statistician.data.notes import quoted
from statistician.data.parsing.cells import TEXT, matches
from statistician.data.parsing.dates import tokens
from statistician.errors import InputError

TWO_YEARS = r"(?i)^(?:fy ?)?((?:19|20)\d\d) ?[-–/] ?(?:\d\d){1,2}$"


def calendar_years(years: pd.Series, months: pd.Series) -> pd.Series:
    """Each row's own year, from columns of text. 2015/16 with January is 2016, when that year begins in April."""
    is_split, codes = matches(years, TWO_YEARS), pd.factorize(years)[0]
    numbers = months.map({cell: _month(cell) for cell in months.unique()}).to_numpy(int)
    starts = np.unique(codes, return_index=True)[1]
    starts = starts[(starts < len(codes) - 1) & (numbers[starts] > 0)]
    rising = starts[(numbers[starts + 1] == numbers[starts] % 12 + 1) & (codes[starts + 1] == codes[starts])]
    first = int(np.bincount(numbers[rising], minlength=1).argmax())
    is_fiscal = (
        first > 1 and 2 * np.sum(numbers[rising] == first) > len(starts) and np.any(numbers[numbers > 0] < first)
    )
    if is_fiscal and is_split.any():
        opening = years.str.extract(TWO_YEARS)[0].astype(float) + (numbers < first)
        return years.mask(is_split, opening.astype("Int64").astype(TEXT))
    if is_split.any() or (is_fiscal and np.any((np.diff(numbers) == -11) & (np.diff(codes) == 0))):
        raise InputError(
            f"{quoted(years.name)} seems to hold fiscal years, and does not say in which calendar year each month "
            "falls. Give full dates, or write the years as 2015/16 with the months in order."
        )
    return years


def _month(cell: str) -> int:
    shape, numbers = tokens(cell)
    return numbers[0] if shape in ("m", "n") and numbers[0] <= 12 else 0
