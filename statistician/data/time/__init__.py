"""Axes, calendars, zones and schedules."""
