"""What a running analysis says of itself: its stage and, where it knows, how much of the work is done."""

from collections.abc import Callable

Progress = Callable[[str], None]
COMPILING = "Compiling the engine, which takes up to a minute on the first run only"


class Step(str):
    """A line of text, so that any function which takes one can follow a run."""

    done: float

    def __new__(cls, text: str, done: float) -> "Step":
        step = super().__new__(cls, text)
        step.done = done
        return step

    def __getnewargs__(self) -> tuple[str, float]:  # type: ignore[override]
        return str(self), self.done


def within(progress: Progress, start: float, end: float, text: str = "") -> Progress:
    """For a stage that takes this part of the whole. `text` stands for all its own lines."""
    return lambda step: progress(Step(text or step, start + (end - start) * getattr(step, "done", 0.0)))


def search_round(number: int) -> Step:
    """A search's length is not known, but about three in four rounds are followed by another."""
    return Step(f"Searching the models, round {number + 1}", 1 - 0.78 ** (number + 1))
