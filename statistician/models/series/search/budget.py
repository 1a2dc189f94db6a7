"""How much work a search may do. This is all that the length of a series decides."""

from typing import NamedTuple

from statistician.search.beam import Limits

EXHAUSTIVE_ROWS = 400  # up to this, scans try every row and pair of rows, and a search needs no pilot
SAMPLE_ROWS = 3_000  # past this, models are compared on a sample of the rows
CHEAP = 5e-4  # seconds an evaluation, under which saving work is not worth a worse search


class Budget(NamedTuple):
    limits: Limits
    finalists: int  # candidates fitted to convergence in each round
    growing_rounds: int
    work: float  # as `Race.work`
    explores: bool = True  # whether to make moves that no scan of the data suggests
    exact_cycles: bool = False  # whether cycles must repeat exactly


BUDGETS = {
    "quick": Budget(Limits(width=1, rounds=16, min_gain=1.0), 3, 5, 0.8),
    "normal": Budget(Limits(width=1, rounds=40, min_gain=0.3), 5, 14, 2.0),
    "thorough": Budget(Limits(width=3, rounds=60, patience=2, min_gain=0.1), 16, 24, 100.0),
}
# For a large series that has only grown a little since its seeds were found.
UPDATE = Budget(Limits(width=1, rounds=3, min_gain=1.0), 3, 2, 0.3, explores=False)
