"""The method, in a paragraph that can be pasted into a paper."""

import re
from dataclasses import dataclass
from typing import NamedTuple

from statistician.describe.numbers import count, number
from statistician.describe.trust import SCALE_NAMES
from statistician.describe.voice import Voice
from statistician.facts.series import SeriesFacts

_CRITERIA = {"evidence": "their marginal likelihood (Laplace approximation, with priors)", "bic": "BIC"}
_AVERAGING = "Forecasts average the leading models, with tempered weights, and plainer hedges against the trend ending."
_SOLVERS = {
    "dense": "exactly, by the dense solver",
    "toeplitz": "exactly, by the Toeplitz solver",
    "state-space": "by the state-space solver, in which cycles keep their leading harmonics",
    "semiseparable": "by a semiseparable approximation of the covariance",  # in results saved in format 1
}


@dataclass(frozen=True)
class Provenance:
    version: str
    seed: int
    command: str  # empty unless the data came from a file
    title: str = ""  # as in --title and --unit
    unit: str = ""


class Method(NamedTuple):
    paragraph: str
    parameter_units: str
    parameters: str
    source: str


def describe_method(facts: SeriesFacts, voice: Voice, provenance: Provenance) -> Method:
    model, source = facts.model, voice.series.source
    chosen = (
        "The kernel's structure was given, and its fits were ranked by"
        if model.given
        else "A greedy search over sums, products and changes of base kernels ranked models by"
    )
    observed = "" if model.likelihood == "gaussian" else f" and a {model.family} likelihood, by expectation propagation"
    sampled = (
        f"Models were compared on {model.sampled:,} rows from all over the series. Every observation counts in the "
        "sizes and the forecast. "
        if model.sampled
        else ""
    )
    paragraph = (
        f"The series was analysed with statistician {provenance.version} (seed {provenance.seed}) as a Gaussian "
        f"process with an unknown constant level{observed}. {chosen} {_CRITERIA[model.criterion]}. The best model was "
        f"{model.expression} on the {SCALE_NAMES[model.transform]} scale, with "
        f"{count(model.n_parameters, 'parameter')} and a BIC of {number(model.bic, 0.5)}. "
        f"Its likelihood was computed {_SOLVERS[model.solver]}. {sampled}{_AVERAGING} "
        "The findings describe patterns, not their causes."
    )
    units = (
        f"Times count steps of {voice.steps(1)} from {voice.at(0)}. Sizes are in standard deviations of the series "
        "on the fitted scale."
    )
    rounded = re.sub(r"\d+\.\d+(e[-+]\d+)?", lambda digits: f"{float(digits.group()):.4g}", model.kernel)
    return Method(
        paragraph, units, rounded, f"The file {source.name} has the SHA-256 hash {source.sha256}." if source else ""
    )
