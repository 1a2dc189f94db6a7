"""Facts to English."""
