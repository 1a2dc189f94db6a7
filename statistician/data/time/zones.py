"""Which time zone a file's offsets from UTC come from."""

import zoneinfo

import numpy as np
import pandas as pd

# Many zones keep the same clocks. These are tried first, as the likeliest to be meant.
_COMMON = (
    *("Europe/Berlin", "Europe/London", "Europe/Athens", "America/New_York", "America/Chicago", "America/Denver"),
    *("America/Los_Angeles", "America/Halifax", "Australia/Sydney", "Australia/Adelaide", "Pacific/Auckland"),
)


def wall_clock(times: np.ndarray, zone: str | None) -> np.ndarray:
    """datetime64[us]: what the zone's clocks show at these times in UTC. Without a zone, the times themselves."""
    if zone:
        times = pd.DatetimeIndex(times).tz_localize("UTC").tz_convert(zone).tz_localize(None).to_numpy()
    return times.astype("datetime64[us]")


def zone_with(instants: np.ndarray, offsets: np.ndarray) -> str | None:
    """A zone that has these offsets, in minutes, at these times in UTC."""

    def fits(zone: str, rows: slice) -> bool:
        ahead = wall_clock(instants[rows], zone) - instants[rows]
        return np.array_equal(ahead / np.timedelta64(1, "m"), offsets[rows])

    known, few = zoneinfo.available_timezones(), slice(None, None, len(offsets) // 20 + 1)
    zones = (zone for zone in (*_COMMON, *sorted(known)) if zone in known and "/" in zone)
    return next((zone for zone in zones if fits(zone, few) and fits(zone, slice(None))), None)
