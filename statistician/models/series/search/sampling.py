"""The search on a series of any length.

Past `SAMPLE_ROWS`, models are compared on a sample that shows every time scale. A scan of all the rows adds those
around anything dated, so that it is found to the row. Every row then counts in the winner's posterior.
"""

import math
from collections.abc import Container, Sequence
from dataclasses import replace
from functools import cache

import numpy as np
from msgspec import structs

from statistician.gp.posterior import Posterior
from statistician.kernels.expression import Fixed
from statistician.kernels.normal_form import Term
from statistician.models.series.model import MANY_ROWS, Dataset, Model
from statistician.models.series.observations import Sites
from statistician.models.series.priors import model_cost
from statistician.models.series.search import change_moves, driver_moves, scans
from statistician.models.series.search.budget import BUDGETS, SAMPLE_ROWS, Budget
from statistician.models.series.search.fitting import Fit
from statistician.models.series.search.greedy import Found, greedy_search
from statistician.models.series.search.moves import Parts
from statistician.models.series.transforms import Scale
from statistician.parallel.progress import Progress
from statistician.parallel.workers import Mapper

_RUNS = 20
_SHORTEST_HELD, _FEWEST_LAPS = 20, 5
_CLEAR = 7.0  # standard deviations
_RESCALING_GAIN = 3.0  # nats, before any refit, that are worth a second search
_AROUND = np.arange(-15, 15)  # the rows that date an edge


def search(
    data: Dataset,
    mapper: Mapper = map,
    progress: Progress = lambda message: None,
    seeds: Sequence[Model] = (),
    budget: Budget | None = None,
) -> Found:
    """`seeds` are models of an earlier part of the same series, best first, to start from."""
    budget, n = budget or BUDGETS[data.options.effort], len(data.series.x)
    seeds = [carried for seed in seeds if (carried := _carried(seed, data))]
    if n <= MANY_ROWS:
        return greedy_search(data, seeds, budget, mapper, progress)
    part, seeds = _part(data, seeds[0]) if seeds else (data.sampled(spread_rows(n)), [])
    found = greedy_search(part, seeds, budget, mapper, progress)
    if part.held and (rescaled := _on_better_scale(replace(found.models[0], held=part.held).model, data, part)):
        part, seeds = _part(data, rescaled)
        found = greedy_search(part, seeds, budget, mapper, progress)
    return _on_all_rows(found, data, part)


def pilot(data: Dataset, longest: int, mapper: Mapper, progress: Progress) -> list[Model]:
    """Seeds for the searches of up to `longest` rows. They hold no changes, which later rows may redate.

    For many rows they hold nothing costly but exact cycles, which can then be held.
    """
    is_long, options = longest > MANY_ROWS, data.options
    base = set(options.base) - {"CP", "CW", *(["RQ"] if is_long else [])}
    data = replace(data, options=replace(options, base=tuple(base))).sampled(spread_rows(len(data.series.x)))
    found = greedy_search(data, (), BUDGETS["quick"]._replace(exact_cycles=is_long), mapper, progress)
    return [fit.model for fit in found.models[:3]]


def spread_rows(n: int) -> np.ndarray:
    """A third are the latest rows, a third lie in runs from the first row on, and the rest are scattered singly."""
    if n <= SAMPLE_ROWS:
        return np.arange(n)
    rng, third = np.random.default_rng(0), SAMPLE_ROWS // 3
    stride, length = (n - third) // _RUNS, third // _RUNS
    starts = stride * np.arange(_RUNS) + np.append(0, rng.integers(0, stride - length, _RUNS - 1))
    taken = np.append(starts[:, None] + np.arange(length), np.arange(n - third, n))
    others = np.delete(np.arange(n), taken)
    edges = np.arange(third + 1) * len(others) // third
    return np.union1d(taken, others[rng.integers(edges[:-1], edges[1:])])


def _carried(seed: Model, data: Dataset) -> Model | None:
    """The seed on this series' own scale, span and drivers. None when the later values rule out its scale."""
    own = seed.sites
    links = [link for link in data.links if own and (type(link.likelihood), link.likelihood.shape) == own.family]
    scales = [link.scale for link in links] if seed.scale.is_link else data.scales
    scale = next((s for s in scales if (s.name, s.power) == (seed.scale.name, seed.scale.power)), None)
    if scale is None:
        return None
    ratio, parts = seed.scale.spread / scale.spread, Parts(data)
    terms = [
        replace(
            term,
            sd=term.sd if isinstance(term.sd, Fixed) else (term.sd or 0.0) * ratio,
            factors=term.factors if data.options.kernel else tuple(map(parts.renewed, term.factors)),
        )
        for term in seed.form.terms
    ]
    drivers = tuple(filter(None, map(data.drivers.like, seed.drivers)))
    steps, sites = replace(seed.steps, jump_variance=seed.steps.jump_variance * ratio**2), None
    if own:
        likelihood = (
            structs.replace(links[0].likelihood, dispersion=own.likelihood.dispersion) if links else own.likelihood
        )
        sites = Sites.guessed(likelihood, scale, data.series.values, own if scale.low == seed.scale.low else None)
    return Model(seed.form.only(terms), scale, seed.outliers, drivers, sites, steps)


def _part(data: Dataset, seed: Model) -> tuple[Dataset, list[Model]]:
    """The rows to compare models on, without the seed's settled cycles; and the rest of the seed."""
    x, rows = data.series.x, spread_rows(len(data.series.x))
    seed = data.propagated(seed, 3)[0]
    if len(rows) < len(x):  # the scan must see what the seed set aside, which may be part of a shift
        rows = np.union1d(rows, _dated_rows(replace(seed, outliers=()), data))
    seed, posterior = _without_outliers(seed, data, (), looks=1)
    held = [term for term in seed.form.terms if not data.options.kernel and _is_settled(term, posterior)]
    if held:  # they are known on the seed's scale alone
        scales = [scale for scale in data.scales if scale == seed.scale]
        data = replace(data, scales=scales, links=[link for link in data.links if link.scale == seed.scale])
    part = data.sampled(rows, held, posterior.mean_at(held, x))
    form = seed.form.only(term for term in seed.form.terms if term not in held)
    return part, [replace(seed, form=form, outliers=tuple(o for o in seed.outliers if o.row in rows))]


def _on_better_scale(model: Model, data: Dataset, part: Dataset) -> Model | None:
    """Held cycles tie the search to a scale that was chosen before the changes were known, so it is judged again."""
    sample = data.sampled(part.view.rows)

    def score(scale: Scale) -> float:
        own = replace(model, scale=scale)
        margin = _RESCALING_GAIN * (scale != model.scale)
        return sample.posterior(own).nll - sample.view(own).log_slope + model_cost(own, sample) + margin

    best = model.scale if model.sites or len(data.scales) < 2 else min(data.scales, key=score)
    return None if best == model.scale else replace(model, scale=best)


def _is_settled(term: Term, posterior: Posterior) -> bool:
    """Whether it is an exact calendar cycle of many harmonics, seen so often and so clearly that it is known."""
    is_exact = term.periods and set(term.names) == {"PER"} and all(isinstance(p, Fixed) for p in term.periods)
    if not is_exact or term.gates or not _SHORTEST_HELD <= max(term.periods) <= np.ptp(posterior.x) / _FEWEST_LAPS:
        return False
    size, variance = posterior.summarise([term], posterior.mean([term])[None])
    return bool(size[0] ** 2 > _CLEAR**2 * variance[0, 0])


def _dated_rows(seed: Model, data: Dataset) -> np.ndarray:
    """The rows around the seed's changepoints and the shifts that it lacks, and some of each rare driver's."""
    x, posterior = data.series.x, data.posterior(seed)
    edges = [edge for switch in seed.form.switches for edge in (switch.start, switch.end) if edge is not None]
    least = math.log(len(x))
    edges += [place.start for place in scans.steps(posterior, 6) if place.gain > least]
    edges += [edge for p in scans.pulses(posterior, 3) if p.gain > 2 * least for edge in (p.start, p.end or 0.0)]
    rows = [np.clip(np.searchsorted(x, edges)[:, None] + _AROUND, 0, len(x) - 1).ravel()]
    for driver in driver_moves.choose(data, seed, posterior) if data.drivers.places else ():
        if driver.is_rare:
            own = np.flatnonzero(data.drivers.columns[data.drivers.places[driver]][0])
            rows.append(np.clip(own[:: 1 + len(own) // 20, None] + np.arange(-1, 2), 0, len(x) - 1).ravel())
    return np.concatenate(rows)


def _on_all_rows(found: Found, data: Dataset, sample: Dataset) -> Found:
    """Every model gains the held cycles and the winner's outliers among the other rows, and the likelihood of both."""
    best = replace(found.models[0], held=sample.held)
    looks = 3 if len(sample.view.rows) < len(data.series.x) else 0
    model, posterior = _without_outliers(
        data.propagated(best.model, 4 * bool(looks))[0], data, {*sample.view.rows.tolist()}, looks
    )
    others, added = {*model.outliers} - {*best.model.outliers}, posterior.nll - data.view(model).log_slope - best.nll
    cost = added + data.by_evidence * (model_cost(model, data) - model_cost(best.model, sample))

    @cache
    def whole(fit: Fit) -> Fit:
        own = replace(fit.start.model, outliers=tuple(sorted([*fit.start.model.outliers, *others])))
        if own.sites and model.sites and (own.scale, own.sites.family) == (model.scale, model.sites.family) and looks:
            own = replace(own, sites=model.sites)
        return replace(
            fit, start=fit.start._replace(model=own), nll=fit.nll + added, score=fit.score + cost, held=sample.held
        )

    models, leaders, hedges = ([*map(whole, fits)] for fits in (found.models, found.leaders, found.hedges))
    return found._replace(models=models, leaders=leaders, hedges=hedges)


def _without_outliers(model: Model, data: Dataset, judged: Container[int], looks: int) -> tuple[Model, Posterior]:
    """With more rows set aside, but none of those already `judged`. The worst hide others until the next look."""
    posterior = data.posterior(model)
    for _ in range(looks if data.by_evidence and not model.sites else 0):
        rows = data.view(model).rows
        misses = [(int(rows[place]), miss) for place, miss in scans.lone_outliers(posterior)]
        if not (fresh := change_moves.as_outliers([pair for pair in misses if pair[0] not in judged], model, data)):
            break
        del posterior  # or two would be in memory at once
        posterior = data.posterior(model := replace(model, outliers=tuple(sorted([*model.outliers, *fresh]))))
        if len(fresh) < len(model.outliers) / 5:
            break
    return model, posterior
