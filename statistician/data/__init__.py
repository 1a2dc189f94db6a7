"""Files and frames to a Series; calendars and units."""
