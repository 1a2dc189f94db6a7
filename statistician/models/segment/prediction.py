"""What a model expects of each row from the rows before it. Scores, labels and forecasts all come from this."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.special import logsumexp, softmax

from statistician.models.segment.markov import label_chain
from statistician.models.segment.messages import cholesky, per_component
from statistician.models.segment.model import Model, shared
from statistician.models.segment.networks import Potentials
from statistician.models.segment.recursions import follow
from statistician.models.segment.rows import Rows

_CHUNK, _DRAWS = 500, 64


@dataclass(frozen=True)
class States:
    """What the filter believes after some rows."""

    shares: np.ndarray  # (N, K)
    means: np.ndarray  # (N, d)
    covariances: np.ndarray  # (N, d, d)


def _chunks(rows: Rows) -> Iterator[slice]:
    return (slice(start, start + _CHUNK) for start in range(0, len(rows), _CHUNK))


def filtered(model: Model, rows: Rows, kept: np.ndarray, trust: float = 1.0) -> tuple[np.ndarray, States]:
    """Each row's log evidence for each regime (T, K), and the states after the rows numbered in `kept`."""
    parts, logs, states = model.components, [], []
    first = last = (model.shares, *model.spread())
    for chunk in _chunks(rows):
        j, h = model.decoder.potentials(rows.y[chunk], rows.filled[chunk])
        track = [np.array([a, *[b] * (len(h) + 1)]) for a, b in zip(first, last, strict=True)]
        logs.append(
            follow(parts.mean, parts.noise, parts.doubt, model.transitions, trust, j, h, rows.starts[chunk], *track)
        )
        own = kept[(chunk.start <= kept) & (kept < chunk.stop)] - chunk.start + 2
        last = (track[0][-1], track[1][-1], track[2][-1])
        states.append([values[own] for values in track])
    return np.vstack(logs), States(*map(np.concatenate, zip(*states, strict=True)))


def memberships(model: Model, rows: Rows) -> np.ndarray:
    """(T, K): the probability of each component, given all the rows."""
    if model.family != "gmm":
        logs = filtered(model, rows, np.zeros(0, int), model.trust)[0]
        logs[rows.starts] = _by_values(model, rows.take(np.flatnonzero(rows.starts)), *model.whereabouts())
        return label_chain(model.trust * logs, model.transitions, rows.starts)[0]
    return softmax(_by_values(model, rows, *_clusters(model)), axis=1)


def _by_values(model: Model, rows: Rows, means: np.ndarray, covariances: np.ndarray) -> np.ndarray:
    """(T, K): each row's log odds, taken alone, under Gaussians for x."""
    forms, constants = _forms(means, covariances, model.shares)
    potentials = (shared(model.decoder.potentials(rows.y[chunk], rows.filled[chunk])) for chunk in _chunks(rows))
    return np.vstack([per_component(forms, own, cholesky)[2] + constants for own in potentials])


def log_densities(model: Model, rows: Rows, scored: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """log p(y_t | the rows before it), for the rows numbered in `scored`. In a chain, the first row is never scored."""
    states = None if model.family == "gmm" else filtered(model, rows, scored - 1)[1]
    found = []
    for own in np.array_split(np.arange(len(scored)), len(scored) // 100 + 1):
        chosen = scored[own]
        priors = (
            (*_clusters(model), model.shares) if states is None else _ahead(model, states, own, rows.starts[chosen])
        )
        potentials = model.decoder.potentials(rows.y[chosen], rows.filled[chosen])
        found.append(_weighted(model, rows.y[chosen], potentials, *_forms(*priors), rng))
    return np.concatenate(found)


def _clusters(model: Model) -> tuple[np.ndarray, np.ndarray]:
    parts = model.components
    return parts.mean[:, :, 0], parts.noise * (1 + parts.doubt)


def _ahead(model: Model, states: States, own: np.ndarray, starts: np.ndarray) -> tuple[np.ndarray, ...]:
    """Each regime's mean (N, K, d), covariance and probability, a step after some states."""
    parts, u = model.components, np.insert(states.means[own], 0, 1, axis=1)
    slopes, widening = parts.mean[:, :, 1:], 1 + np.einsum("ni,kij,nj->nk", u, parts.doubt, u)
    means, shares = np.einsum("kij,nj->nki", parts.mean, u), states.shares[own] @ model.transitions
    covariances = slopes @ states.covariances[own, None] @ slopes.mT + parts.noise * widening[..., None, None]
    (means[starts], covariances[starts]), shares[starts] = model.spread(), model.shares
    return means, covariances, shares


def _forms(means: np.ndarray, covariances: np.ndarray, shares: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Q and c, with log share + log N(x; mean, covariance) = c − ½ wᵀQw."""
    whitener = cholesky(covariances)[1]
    residual = np.concatenate([-whitener @ means[..., None], whitener], axis=-1)
    return residual.mT @ residual, np.log(shares) + np.log(np.linalg.diagonal(whitener) / np.sqrt(2 * np.pi)).sum(-1)


def _weighted(
    model: Model, y: np.ndarray, potentials: Potentials, forms: np.ndarray, constants: np.ndarray,
    rng: np.random.Generator,
) -> np.ndarray:  # fmt: skip
    """p(y) = ∫ prior · potential × E_q[p(y | x) / potential(x)]. With a linear decoder that ratio is constant."""
    means, roots, logs = per_component(forms, potentials, cholesky)
    draws, each = _DRAWS if model.is_neural else 1, np.arange(len(y))
    z = (logs + constants + rng.gumbel(size=(draws, *logs.shape))).argmax(-1)
    x = means[each, z] + (roots[each, z] @ rng.standard_normal((*z.shape, model.d, 1)))[..., 0]
    ratios = model.decoder.log_density(y, x) - potentials.log(x)
    return logsumexp(logs + constants, axis=1) + logsumexp(ratios, axis=0) - np.log(draws)


def paths(model: Model, states: States, steps: int, count: int, rng: np.random.Generator) -> Iterator[np.ndarray]:
    """Step by step, simulated rows (count, N, D) that follow each state. Each path has its own draw of the dynamics."""
    parts, each = model.components, np.arange(count)[:, None]
    weights, roots, (centre, spread) = _tamed(model, parts.draws(count, rng)), cholesky(parts.noise)[0], model.spread()
    reach, shape = 10 * np.sqrt(np.diag(spread)), (count, *states.means.shape, 1)
    x = states.means + (cholesky(states.covariances)[0] @ rng.standard_normal(shape))[..., 0]
    shares = np.broadcast_to(states.shares, (count, *states.shares.shape))
    for _ in range(steps):
        z = (np.log(shares @ model.transitions) + rng.gumbel(size=shares.shape)).argmax(-1)
        moved = weights[each, z] @ np.insert(x, 0, 1, axis=-1)[..., None] + roots[z] @ rng.standard_normal(shape)
        x, shares = np.clip(moved[..., 0], centre - reach, centre + reach), np.eye(len(roots))[z]
        rows = model.decoder.mean(x)
        yield rows + np.exp(model.decoder.log_noise / 2) * rng.standard_normal(rows.shape)


def _tamed(model: Model, weights: np.ndarray) -> np.ndarray:
    """Modes that would grow without end are held at their size, about the regime's own centre."""
    gram, slopes = model.components.gram, weights[..., 1:]
    values, vectors = np.linalg.eig(slopes)
    excess = ((vectors * (values - values / np.maximum(np.abs(values), 1))[..., None, :]) @ np.linalg.inv(vectors)).real
    centres = gram[:, 1 : 1 + model.d, :1] / gram[:, :1, :1]
    return weights + np.concatenate([excess @ centres, -excess], axis=-1)
