"""Which search a series gets."""

from collections.abc import Sequence

from statistician.models.series.model import Model, Workspace
from statistician.models.series.search.greedy import Found, search
from statistician.parallel.progress import Progress
from statistician.parallel.workers import Mapper


def search_any(
    space: Workspace, mapper: Mapper, progress: Progress = lambda message: None, seeds: Sequence[Model] = ()
) -> Found:
    """`seeds` are models of an earlier part of the same series."""
    if not space.is_long:
        return search(space, mapper, progress, seeds)
    from statistician.models.series.search.long.search import search_long  # its filters are slow to import

    return search_long(space, mapper, progress, seeds)
