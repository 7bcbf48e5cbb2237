"""The memory-bound programs in JAX, which writes a new array where the others work in place."""

import jax.numpy as jnp
from jax import jit, ops


@jit
def saxpy(a, x, y):
    return a * x + y


@jit
def stencil(u, _):
    inner = u[1:-1, 1:-1] + u[:-2, 1:-1] + u[2:, 1:-1] + u[1:-1, :-2] + u[1:-1, 2:]
    return jnp.pad(0.2 * inner, 1)


@jit
def sparse_product(start, column, value, x, y):
    row = jnp.repeat(jnp.arange(len(y)), jnp.diff(start), total_repeat_length=len(value))
    return ops.segment_sum(value * x[column - 1], row, len(y), indices_are_sorted=True)


@jit
def logistic(x, _):
    return 1 / (1 + jnp.exp(-x))


logistic_float = logistic
