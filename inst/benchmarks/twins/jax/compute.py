"""The compute-bound programs in JAX. They return their result, and ignore the last argument."""

import jax.numpy as jnp
from jax import jit, lax
from jax.scipy.stats import norm


@jit
def black_scholes(spot, strike, years, rate, sigma, _):
    spread = sigma * jnp.sqrt(years)
    d1 = (jnp.log(spot / strike) + (rate + sigma**2 / 2) * years) / spread
    return spot * norm.cdf(d1) - strike * jnp.exp(-rate * years) * norm.cdf(d1 - spread)


@jit
def mandelbrot(re, im, limit, counts):
    def step(_, state):
        x, y, n = state
        return x * x - y * y + re[:, None], 2 * x * y + im, n + (x * x + y * y <= 4)

    zeros = jnp.zeros_like(counts)
    return lax.fori_loop(0, jnp.int32(limit), step, (zeros, zeros, zeros))[2]


@jit
def n_body(x, y, z, mass, _):
    def pull_on(body):
        dx, dy, dz = x - body[0], y - body[1], z - body[2]
        r2 = dx**2 + dy**2 + dz**2 + 0.01
        pull = mass / (r2 * jnp.sqrt(r2))
        return jnp.stack([jnp.sum(pull * dx), jnp.sum(pull * dy), jnp.sum(pull * dz)])

    return lax.map(pull_on, (x, y, z), batch_size=200)


@jit
def kernel_density(at, x, bandwidth, _):
    return jnp.mean(norm.pdf((at[:, None] - x) / bandwidth), axis=1) / bandwidth


@jit
def recurrence(alpha, beta, returns, _):
    def step(t, state):
        variance = 0.05 + alpha * returns[t] ** 2 + beta * state[0]
        return variance, state[1] + jnp.log(variance) + returns[t + 1] ** 2 / variance

    start = jnp.ones_like(alpha), jnp.zeros_like(alpha)
    return -lax.fori_loop(0, len(returns) - 1, step, start)[1] / 2


@jit
def matrix_rows(x, centres, _):
    return jnp.argmin(jnp.sum((x[:, None, :] - centres) ** 2, axis=2), axis=1) + 1
