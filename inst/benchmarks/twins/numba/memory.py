"""The memory-bound programs in Numba."""

import math

from numba import prange
from numba_options import parallel


@parallel
def saxpy(a, x, y):
    for i in prange(len(y)):
        y[i] = a * x[i] + y[i]


@parallel
def stencil(u, smooth):
    for j in prange(1, u.shape[1] - 1):
        for i in range(1, u.shape[0] - 1):
            smooth[i, j] = 0.2 * (u[i, j] + u[i - 1, j] + u[i + 1, j] + u[i, j - 1] + u[i, j + 1])


@parallel
def sparse_product(start, column, value, x, y):
    for i in prange(len(y)):
        total = 0.0
        for k in range(start[i], start[i + 1]):
            total += value[k] * x[column[k] - 1]
        y[i] = total


@parallel
def logistic(x, y):
    one = x.dtype.type(1)
    for i in prange(len(x)):
        y[i] = one / (one + math.exp(-x[i]))


logistic_float = logistic
