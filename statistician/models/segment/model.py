"""A structured VAE, and variational EM for it."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from scipy.special import softmax

from statistician.models.segment.conjugate import Regressions, expected_log_shares, natural_step
from statistician.models.segment.markov import label_chain
from statistician.models.segment.messages import along_chain, cholesky, per_component
from statistician.models.segment.networks import Decoder, Potentials
from statistician.models.segment.priors import label_prior, prior_for
from statistician.models.segment.recursions import smooth
from statistician.models.segment.rows import Rows
from statistician.models.segment.spaces import whitened

LEAST_NOISE = 1e-6  # a variance
_FIRST_NOISE = 0.05  # of each column's variance from step to step; EM cannot leave zero


@dataclass(frozen=True)
class Local:
    """q(z) and q(x) for some rows."""

    r: np.ndarray  # (T, K)
    means: np.ndarray  # (T, d)
    covariances: np.ndarray  # (T, d, d)
    statistics: Regressions
    counts: np.ndarray  # of labels (K,), or of transitions (K, K)


@dataclass(frozen=True)
class Model:
    decoder: Decoder
    prior: Regressions
    components: Regressions
    counts: np.ndarray  # as in `Local`
    owners: np.ndarray  # (K,) the group or regime that each component belongs to
    trust: float = 1.0  # as in `Points`

    @property
    def family(self) -> Literal["gmm", "lds", "slds"]:
        return "gmm" if self.components.p == 1 else "lds" if len(self.owners) == 1 else "slds"

    @property
    def is_neural(self) -> bool:
        return self.decoder.encoder is not None

    @property
    def d(self) -> int:
        return self.components.d

    @property
    def shares(self) -> np.ndarray:
        sizes = self.components.count - self.prior.count + 0.5
        return sizes / sizes.sum()

    @property
    def transitions(self) -> np.ndarray:
        counts = self.counts + label_prior(self.counts)
        return counts / counts.sum(-1, keepdims=True)

    @property
    def log_labels(self) -> np.ndarray:
        return expected_log_shares(self.counts + label_prior(self.counts))

    def whereabouts(self, pooled: bool = False) -> tuple[np.ndarray, np.ndarray]:
        """The mean (K, d) and covariance of x in each component."""
        gram, p = (self.components.pooled() if pooled else self.components).gram, self.components.p
        moments = gram / gram[:, :1, :1]
        return moments[:, 0, p:], moments[:, p:, p:] - moments[:, p:, :1] * moments[:, :1, p:]

    def spread(self) -> tuple[np.ndarray, np.ndarray]:
        """Those over all rows, which are the prior at the start of a chain."""
        means, covariances = self.whereabouts(pooled=True)
        return means[0], covariances[0]

    def step_forms(self) -> np.ndarray:
        """(K + 1, 1 + 2d, 1 + 2d): Q for each regime, and last for a start."""
        mean, covariance = self.spread()
        residual = np.c_[-mean, np.zeros((self.d, self.d)), np.eye(self.d)]
        return np.array([*self.components.expected[0], residual.T @ np.linalg.solve(covariance, residual)])

    def infer(self, rows: Rows, r: np.ndarray) -> Local:
        """Exact in a mixture. In a chain, q(x) given q(z) = r, and then q(z) given that."""
        potentials = self.decoder.potentials(rows.y, rows.filled)
        return self._in_mixture(potentials) if self.family == "gmm" else self._in_chain(potentials, rows.starts, r)

    def _in_mixture(self, potentials: Potentials) -> Local:
        forms, constants = self.components.expected
        means, roots, logs = per_component(forms, shared(potentials), cholesky)
        r, w = softmax(logs + constants + self.log_labels, axis=1), np.insert(means, 0, 1, axis=2)
        own = np.broadcast_to(roots @ roots.mT, (*means.shape, self.d))
        grams = (r[..., None] * w).transpose(1, 2, 0) @ w.swapaxes(0, 1)
        grams[:, 1:, 1:] += np.einsum("nk,nkij->kij", r, own)
        mean = np.einsum("nk,nki->ni", r, means)
        apart = means - mean[:, None]
        covariances = np.einsum("nk,nkij->nij", r, own) + (r[..., None] * apart).mT @ apart
        return Local(r, mean, covariances, Regressions(grams, r.sum(0), self.d), r.sum(0))

    def _in_chain(self, potentials: Potentials, starts: np.ndarray, r: np.ndarray) -> Local:
        (forms, constants), later = self.components.expected, ~starts[:, None]
        chain = along_chain(np.tensordot(np.c_[r * later, starts], self.step_forms(), 1), potentials)
        means, covariances, crosses = smooth(*map(np.ascontiguousarray, chain))
        moments = pair_moments(means, covariances, crosses)
        emissions = later * (constants - np.tensordot(moments, forms, ((1, 2), (1, 2))) / 2)
        r, counts, _ = label_chain(self.trust * emissions, np.exp(self.log_labels), starts)
        statistics = Regressions(np.tensordot((r * later).T, moments, 1), (r * later).sum(0), self.d)
        return Local(r, means, covariances, statistics, counts)

    def stepped(self, local: Local, rate: float = 1.0) -> "Model":
        """A natural-gradient step for the conjugate parameters."""
        prior = prior_for(local.statistics)
        components = natural_step(self.components, prior, local.statistics, rate)
        return replace(self, prior=prior, components=components, counts=(1 - rate) * self.counts + rate * local.counts)


def shared(potentials: Potentials) -> Potentials:
    """With one J for all rows where they are equal, so that it is factorised once."""
    return potentials._replace(j=potentials.j[:1]) if np.all(potentials.j == potentials.j[0]) else potentials


def pair_moments(means: np.ndarray, covariances: np.ndarray, crosses: np.ndarray) -> np.ndarray:
    """(T, 1 + 2d, 1 + 2d): E[wwᵀ]."""
    w, split = np.c_[np.ones(len(means)), np.roll(means, 1, axis=0), means], 1 + means.shape[1]
    moments = w[:, :, None] * w[:, None]
    moments[:, 1:split, 1:split] += np.roll(covariances, 1, axis=0)
    moments[:, split:, split:] += covariances
    moments[:, 1:split, split:] += crosses
    moments[:, split:, 1:split] += crosses.mT
    return moments


def linear_decoder(y: np.ndarray, means: np.ndarray, covariances: np.ndarray) -> Decoder:
    """Each column's regression on x, over the rows that have it."""
    known, u, y = ~np.isnan(y), np.c_[np.ones(len(y)), means], np.nan_to_num(y)
    moments = u[:, :, None] * u[:, None] + np.pad(covariances, ((0, 0), (1, 0), (1, 0)))
    grams, across = np.tensordot(1.0 * known.T, moments, 1) + 1e-3 * np.eye(u.shape[1]), y.T @ u
    weights = np.linalg.solve(grams, across[..., None])[..., 0]
    # A column with few known cells could be fitted exactly, so it gets a little of the noise that it would have alone.
    misfit = np.sum(y**2, axis=0) - np.sum(weights * across, axis=1) + u.shape[1] / (1 + known.sum(0))
    return Decoder(weights[:, 1:].T, weights[:, 0], np.log(misfit / (1 + known.sum(0)) + LEAST_NOISE))


def started(rows: Rows, x: np.ndarray, r: np.ndarray, owners: np.ndarray, trust: float = 1.0) -> Model:
    """The linear model that takes x (T, d) and r (T, K) at their word. It is a mixture if no row follows another."""
    x, in_time = whitened(x), not rows.starts.all()
    d, counted = x.shape[1], r * ~rows.starts[:, None] if in_time else r
    # Lagged copies would make the dynamics singular.
    blur = np.broadcast_to(1e-3 * in_time * np.eye(d), (len(x), d, d))
    moments, decoder = pair_moments(x, blur, 0 * blur), linear_decoder(rows.y, x, 0 * blur)
    if in_time:
        jumps = np.diff(rows.filled, axis=0)[~rows.starts[1:]].var(0) + LEAST_NOISE
        decoder = decoder._replace(log_noise=np.maximum(decoder.log_noise, np.log(_FIRST_NOISE * jumps)))
    else:
        moments = moments[:, (kept := [0, *range(1 + d, 1 + 2 * d)])][:, :, kept]
    statistics = Regressions(np.tensordot(counted.T, moments, 1), counted.sum(0), d)
    prior = prior_for(statistics)
    return Model(decoder, prior, prior + statistics, r[:-1].T @ counted[1:] if in_time else r.sum(0), owners, trust)


def refined(model: Model, rows: Rows, r: np.ndarray, sweeps: int) -> tuple[Model, Local]:
    """EM. A neural decoder stays as it is."""
    for _ in range(sweeps):
        local = model.infer(rows, r)
        model, r = model.stepped(local), local.r
        if not model.is_neural:
            model = replace(model, decoder=linear_decoder(rows.y, local.means, local.covariances))
    return model, local
