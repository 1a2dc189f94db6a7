"""What a worker does. Data arrive with the task and files go back with the answer, so no disk need be shared."""

import warnings
from dataclasses import dataclass
from importlib.metadata import version
from typing import Any

from statistician.api.analyses import ANALYSES
from statistician.errors import InputError
from statistician.facts.digest import Digest
from statistician.parallel.workers import keep_blas_to_one_thread
from statistician.report.render import Assets


@dataclass(frozen=True)
class Settings:
    """Everything but the data that a result depends on."""

    analysis: str
    keywords: dict[str, Any]
    formats: tuple[str, ...]
    assets: Assets
    version: str


@dataclass(frozen=True)
class Done:
    files: dict[str, bytes]
    digest: Digest
    warning: str = ""


def work(task: tuple[Settings, Any]) -> Done | str:
    """The files of one data set, or the reason why there are none."""
    settings, data = task
    if (installed := version("statistician")) != settings.version:
        return f"The worker has statistician {installed}, not {settings.version}. Install one version everywhere."
    try:
        run = ANALYSES[settings.analysis].run
        keep_blas_to_one_thread()
        result = run(data, jobs=1, **settings.keywords)
        with warnings.catch_warnings(record=True) as caught:
            files = result.files(settings.formats, settings.assets)
        return Done(files, result.digest(), " ".join(str(w.message) for w in caught if w.category is UserWarning))
    except InputError as error:
        return str(error)
    except Exception as error:
        return f"The analysis stopped with an error in statistician itself: {type(error).__name__}: {error}"
