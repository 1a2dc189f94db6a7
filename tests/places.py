"""Folders that the tests read from."""

from pathlib import Path

TESTS = Path(__file__).parent
ROOT = TESTS.parent
