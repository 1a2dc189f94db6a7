"""What a user may ask of a series: an event's effect, a total or a chance, and what changed since last time."""
