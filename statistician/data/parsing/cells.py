"""What a single cell of text looks like, and what a column's name suggests."""

import re
import unicodedata
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

TEXT = pd.StringDtype("pyarrow")

# These patterns run on whole columns in Arrow, so they keep to the syntax that RE2 and Python share.
MISSING = (
    r"(?i)^(|[-–—.:*?_x/…]+|n\.?/?a\.?|n\.?/?d\.?|nan|nat|null|none|nil|missing|no data|k\.a\.|<na>"
    r"|\((na|x|d|s)\)|\[[a-z]\]|#(n/a|nv|value!|div/0!|ref!|num!|name\?|null!)|: [a-z]+)$"
)
_CURRENCY = r"[A-Z]{0,2}[$€£¥₹₩₽₺₪₫฿]|USD|EUR|GBP|CHF|JPY|CNY|CAD|AUD|SEK|NOK|DKK|PLN|INR|BRL|Rs\.?|kr\.?"
NUMBER = (
    rf"^(?P<bound>[<>≤≥]=?|~)? ?(?P<lead>[-+−–(]?) ?(?P<before>{_CURRENCY})? ?(?P<sign>[-+−–(]?) ?"
    r"(?P<digits>(?:\d+(?:['’ ]\d{3})*(?:[.,]\d+)*\.?|[.,]\d+)(?:[eE][-+]?\d+)?)(?P<trail>-?)"
    r" ?(?P<after>[^\d ()\[\]*†‡#§^.,:;+-]{0,5}) ?(?P<close>\)?) ?(?P<late>[%€$£]?)"
    r"(?P<flag> ?(?:[*†‡#§^]+|\[\w+\]|\([A-Za-z]\)))?$"
)
TOTAL = (
    r"(?i)\b(totals?|totale|totaal|sub-?total|sum|summe|suma|somme|gesamt\w*|insgesamt|average|avg|mean|median|"
    r"mittelwert|moyenne|annual|ytd|overall)\b"
)
ONLY_TOTAL = rf"^\W*((?i:grand) )?{TOTAL}\W*$"
# The names of columns that number the rows, and of those that number events.
IDENTIFIER = re.compile(r"(?i)(^|[\W_])(id|index)$|^(row|no\.?|#|rownames|unnamed.*)$")
EVENT = re.compile(
    r"(?i)^(invoice|order|receipt|transaction|ticket)$|^(invoice|order|receipt|transaction|ticket|txn|trans|booking|"
    r"payment|sale|bill|incident|event|trip|claim|rechnung|beleg)s?[\W_]*(id|no|nr|num|number|nummer|ref|#)\W*$"
)
# A line of a preamble that says whose data these are.
PERSONAL = re.compile(r"(?i)^\W*(account|address|client|customer|e-?mail|kunde|name|owner|patient|prepared|user)\b")

_PARTS = {
    "year": "year years yr yyyy jahr annee an ano anno jaar",
    "quarter": "quarter qtr quartal trimestre",
    "month": "month months mon mo mm monat mois mes mese maand",
    "week": "week weeks wk isoweek woche kw semaine semana",
    "day": "day days dd dy tag jour dia giorno dag",
    "hour": "hour hours hr hh stunde heure",
    "minute": "minute minutes",
}
_TIME_WORDS = {
    *("time", "t", "date", "dates", "datetime", "timestamp", "ts", "ds", "period", "epoch", "unix", "when"),
    *("fiscal", "datum", "zeit", "fecha", "temps", "tiempo", "periode", "periodo", "step", "sec", "seconds"),
}


def is_text(column: pd.Series) -> bool:
    return column.dtype == TEXT


def arrow(column: pd.Series) -> Any:
    return pa.chunked_array(pa.array(column)).combine_chunks() if len(column) else pa.array([], pa.large_string())


def matches(cells: Any, pattern: str) -> np.ndarray:
    """Which cells, of a text column or an Arrow array, the pattern is found in."""
    return np.array(pc.match_substring_regex(arrow(cells) if isinstance(cells, pd.Series) else cells, pattern), bool)


def as_text(column: pd.Series) -> pd.Series:
    """Trimmed text with plain spaces, and "" for an empty cell."""
    cells = pc.utf8_trim_whitespace(arrow(column.astype(TEXT).fillna("")))
    if matches(cells, "[\u00a0\u202f\u2009\u200b\ufeff\t\n]|  ").any():
        cells = pc.replace_substring_regex(
            pc.replace_substring_regex(cells, "[\u200b\ufeff]", ""), "[\\s\u00a0\u202f\u2009]+", " "
        )
    if matches(cells, "[０-９]").any():  # as East Asian keyboards type numbers; names stay as they are
        cells = pc.if_else(matches(cells, r"\pL"), cells, pc.utf8_normalize(cells, "NFKC"))
    return pd.Series(pd.arrays.ArrowStringArray(pa.chunked_array([cells])), column.index, name=column.name)


def folded(text: str) -> str:
    """Lower case without accents, for comparing what people type."""
    plain = "".join(c for c in unicodedata.normalize("NFKD", text) if not unicodedata.combining(c))
    return " ".join(plain.casefold().split())


def words(name: str) -> list[str]:
    return re.findall(r"[^\W\d_]+", folded(re.sub(r"(?<=[a-z])(?=[A-Z][a-z])", " ", name)))


def calendar_part(name: str) -> str | None:
    """`month` for a column called Month or month_no, and so on."""
    plain = [
        word for word in words(name) if word not in ("no", "nr", "num", "number", "name", "iso", "calendar", "fiscal")
    ]
    return next((part for part, names in _PARTS.items() if len(plain) == 1 and plain[0] in names.split()), None)


def names_time(name: str) -> bool:
    """Whether a column's name says that it holds times. `response_time` and `Sales per day` do not."""
    parts = words(name)
    if not parts:
        return False
    dated = bool({"date", "datetime", "timestamp", "datum", "epoch", "unix", "decimal"} & set(parts))
    return dated or parts[0] in _TIME_WORDS or all(map(calendar_part, parts))
