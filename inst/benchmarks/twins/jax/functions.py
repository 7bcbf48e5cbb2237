"""The whole functions in JAX. Whatever sets a shape or a number of rounds is static."""

from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
from jax import jit, lax, vmap
from jax.scipy.special import entr
from jax.scipy.stats import norm


def static(*positions):
    return partial(jit, static_argnums=positions)


@jit
def normal_deviance(mean, log_sd, x):
    return -norm.logpdf(x, mean, jnp.exp(log_sd)).sum()


def likelihood(points, x):
    """An optimiser needs each value before it can choose the next point."""
    return [float(normal_deviance(*point, x)) for point in np.asarray(points).tolist()][-1]


@jit
def standardising(x):
    return (x - x.mean()) / x.std(ddof=1)


@jit
def drawdown(returns):
    if jax.default_backend() != "cpu":
        wealth = jnp.cumprod(1 + returns)
        peak = lax.cummax(wealth)
        return ((peak - wealth) / peak).max()

    def step(state, r):
        wealth = state[0] * (1 + r)
        peak = jnp.maximum(state[1], wealth)
        return (wealth, peak, jnp.maximum(state[2], (peak - wealth) / peak)), None

    return lax.scan(step, (1.0, 0.0, 0.0), returns)[0][2]


@jit
def compact(income, age):
    kept = (age >= 18) & (age < 65) & (income > 20000)
    ends = jnp.cumsum(kept, dtype=jnp.int32)
    places = jnp.where(kept, ends - 1, len(kept))
    return jnp.zeros_like(income).at[places].set(income, mode="drop"), ends[-1]


def filtering(income, age):
    """A compiled function cannot have a result whose length depends on the data."""
    padded, count = compact(income, age)
    return padded[: int(count)]


@static(2)
def group_sums(sales, store, stores):
    return jax.ops.segment_sum(sales, store, stores)


@jit
def sorting(x):
    return jnp.sort(x, stable=False)


@jit
def kernel_density(at, x, h):
    return norm.pdf((at[:, None] - x) / h).mean(axis=1) / h


@static(1)
def rolling_windows(x, width):
    shifted = [x[k : len(x) - width + 1 + k] for k in range(width)]
    mean = sum(shifted) / width
    return jnp.sqrt(sum((part - mean) ** 2 for part in shifted) / (width - 1))


@jit
def distance_matrix(x):
    return jnp.sqrt(sum((column[:, None] - column) ** 2 for column in x.T))


@static(2)
def k_means(x, centres, rounds):
    def improve(_, centres):
        cluster = ((x[:, None] - centres) ** 2).sum(axis=2).argmin(axis=1)
        members = jax.nn.one_hot(cluster, len(centres), dtype=x.dtype)
        return members.T @ x / members.sum(axis=0)[:, None]

    return lax.fori_loop(0, rounds, improve, centres)


@static(1)
def bootstrap(x, times):
    draws = jax.random.uniform(jax.random.key(1), (times, len(x)))
    return x[(draws * len(x)).astype(jnp.int32)].mean(axis=1)


@static(1)
def stencil(u, steps):
    def relax(_, u):
        inner = (u[:-2, 1:-1] + u[2:, 1:-1] + u[1:-1, :-2] + u[1:-1, 2:]) / 4
        return u.at[1:-1, 1:-1].set(inner)

    return lax.fori_loop(0, steps, relax, u)


@jit
def value_at_risk(returns, weights, level):
    losses = -(returns @ weights)
    at_risk = jnp.quantile(losses, level)
    return at_risk, losses.mean(where=losses > at_risk)


@jit
def diversity(counts):
    counts = counts.astype(jnp.float64)
    return entr(counts / counts.sum(axis=1, keepdims=True)).sum(axis=1)


@static(2)
def epidemic_peak(betas, gamma, days):
    def peak_for(beta):
        def day(_, state):
            s, infected, peak = state
            cases = beta * s * infected
            infected = infected + cases - gamma * infected
            return s - cases, infected, jnp.maximum(peak, infected)

        return lax.fori_loop(1, days, day, (0.999, 0.001, 0.001))[2]

    return vmap(peak_for)(betas)


@jit
def differential_expression(expression, treated):
    def mean_and_its_variance(chosen):
        size = chosen.sum()
        mean = expression @ chosen / size
        return mean, (expression - mean[:, None]) ** 2 @ chosen / (size - 1) / size

    treated = treated.astype(jnp.float64)
    mean_a, variance_a = mean_and_its_variance(treated)
    mean_b, variance_b = mean_and_its_variance(1 - treated)
    return (mean_a - mean_b) / jnp.sqrt(variance_a + variance_b)


@static(1)
def autocorrelation(x, lags):
    z = x - x.mean()
    return jnp.stack([(z[:-k] * z[k:]).sum() for k in range(1, lags + 1)]) / (z @ z)
