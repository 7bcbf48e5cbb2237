"""The kernel programs in CuPy's array style. The last argument gives only the result's shape."""

import cupy as cp
from cupyx.scipy import sparse, special


def black_scholes(spot, strike, years, rate, sigma, _):
    spread = sigma * cp.sqrt(years)
    d1 = (cp.log(spot / strike) + (rate + sigma**2 / 2) * years) / spread
    return spot * special.ndtr(d1) - strike * cp.exp(-rate * years) * special.ndtr(d1 - spread)


@cp.fuse()
def escape_step(x, y, n, re, im):
    return x * x - y * y + re, 2 * x * y + im, n + (x * x + y * y <= 4)


def mandelbrot(re, im, limit, counts):
    state = [cp.zeros_like(counts)] * 3
    for _ in range(int(limit)):
        state = escape_step(*state, re[:, None], im[None, :])
    return state[2]


def in_batches(function, n, size=2000):
    """Keeps the pairwise arrays within memory."""
    return cp.concatenate([function(slice(k, k + size)) for k in range(0, n, size)])


def n_body(x, y, z, mass, _):
    def pull_on(bodies):
        gaps = [axis - axis[bodies, None] for axis in (x, y, z)]
        r2 = gaps[0] ** 2 + gaps[1] ** 2 + gaps[2] ** 2 + 0.01
        pull = mass / (r2 * cp.sqrt(r2))
        return cp.stack([(pull * gap).sum(1) for gap in gaps], axis=1)

    return in_batches(pull_on, len(x))


def kernel_density(at, x, bandwidth, _):
    def total(points):
        return cp.exp(-0.5 * ((at[points, None] - x) / bandwidth) ** 2).sum(1)

    return in_batches(total, len(at), 20000) / (len(x) * bandwidth * (2 * cp.pi) ** 0.5)


@cp.fuse()
def garch_step(variance, total, alpha, beta, last, square):
    variance = 0.05 + alpha * last + beta * variance
    return variance, total + cp.log(variance) + square / variance


def recurrence(alpha, beta, returns, _):
    squares = (returns**2).tolist()
    state = cp.ones_like(alpha), cp.zeros_like(alpha)
    for last, square in zip(squares, squares[1:]):
        state = garch_step(*state, alpha, beta, last, square)
    return -state[1] / 2


def matrix_rows(x, centres, _):
    return cp.argmin((centres**2).sum(1) - 2 * x @ centres.T, axis=1) + 1


@cp.fuse()
def saxpy(a, x, y):
    y += a * x


def stencil(u, smooth):
    inner = u[1:-1, 1:-1] + u[:-2, 1:-1] + u[2:, 1:-1] + u[1:-1, :-2] + u[1:-1, 2:]
    smooth[1:-1, 1:-1] = 0.2 * inner


def sparse_product(start, column, value, x, y):
    return sparse.csr_matrix((value, column - 1, start), shape=(len(y), len(x))) @ x


def drawdown(prices, worst):
    peak, deepest = prices[0], cp.zeros_like(worst)
    for day in prices:
        peak = cp.maximum(peak, day)
        deepest = cp.maximum(deepest, 1 - day / peak)
    return deepest


def bray_curtis(counts, _):
    totals = counts.sum(1)
    apart = in_batches(lambda sites: abs(counts[sites, None] - counts).sum(2), len(counts), 100)
    return apart / (totals[:, None] + totals)


def reproduction_number(cases, weights, estimate):
    pressure = cp.zeros_like(estimate)
    for lag, weight in enumerate(weights.tolist(), 1):
        pressure[lag:] += weight * cases[:-lag]
    estimate[1:] = (cases[1:] + 1) / (pressure[1:] + 1)


def autocovariance(x, covariance):
    return cp.stack([x[:-lag] @ x[lag:] for lag in range(1, len(covariance) + 1)]) / len(x)
