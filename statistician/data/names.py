"""What a column's name suggests about its values. It is a prior, which the data can outvote."""

import re
from typing import Literal

Hint = Literal["amount", "share", "signed", "none"]

_SIGNED = {
    "anomaly", "anomalies", "balance", "celsius", "change", "deficit", "delta", "deviation", "diff", "difference",
    "earnings", "ebit", "ebitda", "fahrenheit", "gain", "growth", "income", "inflation", "loss", "margin", "net",
    "offset", "pnl", "profit", "profits", "residual", "return", "returns", "spread", "surplus", "temp", "temperature",
    "temperatures", "tmax", "tmin", "tavg", "yield", "yoy", "°c", "°f",
}  # fmt: skip
_AMOUNTS = {
    "arrivals", "births", "bookings", "calls", "cases", "clicks", "consumption", "count", "counts", "customers",
    "deaths", "demand", "downloads", "orders", "passengers", "population", "precipitation", "price", "production",
    "qty", "quantity", "rain", "rainfall", "revenue", "sales", "sessions", "signups", "sold", "tickets", "traffic",
    "turnover", "units", "users", "views", "visitors", "visits", "volume",
}  # fmt: skip
_SHARES = {
    "%", "availability", "fraction", "humidity", "occupancy", "pct", "percent", "percentage", "proportion", "share",
    "uptime", "utilisation", "utilization",
}  # fmt: skip
_LEVELS = {
    "active", "average", "avg", "close", "concentration", "cumulative", "customers", "employees", "employment",
    "growth", "headcount", "index", "inventory", "level", "margin", "mean", "median", "per", "population", "ppm",
    "pressure", "price", "rank", "rate", "ratio", "score", "stock", "subscribers", "unemployment", "users", "weight",
}  # fmt: skip
_FLOWS = {
    "cost", "costs", "earnings", "expenses", "exports", "imports", "income", "kwh", "loss", "mwh", "payments", "profit",
    "profits", "spend", "spending", "usage",
}  # fmt: skip
_PRICES = {"close", "closing", "price", "prices"}
_RUNNING = {"accumulated", "counter", "cum", "cumulative", "meter", "odometer", "running", "total", "ytd"}
_PERCENT = {"%", "pct", "percent", "percentage"}
_DEGREES = {"celsius", "fahrenheit", "temp", "temperature", "temperatures", "tmax", "tmin", "tavg", "°c", "°f"}
_PREPOSITIONS = {"at", "by", "for", "from", "in", "of", "on", "per", "to"}


def hint(name: str) -> Hint:
    """By the head of the phrase: a share price is a price, net sales are sales, and a change in sales is a change."""
    words, found = _words(name), list[Hint]()
    for word in words:
        if word in _PREPOSITIONS and found:
            break
        if word != "net" and word not in _PERCENT:
            kinds: dict[Hint, set[str]] = {"amount": _AMOUNTS, "share": _SHARES, "signed": _SIGNED}
            found += [kind for kind, known in kinds.items() if word in known]
    head = found[-1] if found else "signed" if "net" in words else "none"
    return "share" if head != "signed" and says_percent(name) else head


def says_percent(name: str) -> bool:
    return not _PERCENT.isdisjoint(_words(name))


def says_degrees(name: str) -> bool:
    return hint(name) == "signed" and not _DEGREES.isdisjoint(_words(name))


def says_flow(name: str) -> bool:
    words = set(_words(name))
    return bool(words & (_AMOUNTS | _FLOWS)) and not words & (_LEVELS | _SHARES)


def says_level(name: str) -> bool:
    return not (_LEVELS | _DEGREES).isdisjoint(_words(name))


def says_price(name: str) -> bool:
    return not _PRICES.isdisjoint(_words(name))


def says_running(name: str) -> bool:
    return not _RUNNING.isdisjoint(_words(name))


def _words(name: str) -> list[str]:
    return re.findall(r"°[cf]|[a-z]+|%", re.sub(r"(?<=[a-z]{2})(?=[A-Z][a-z])", " ", name).lower())
