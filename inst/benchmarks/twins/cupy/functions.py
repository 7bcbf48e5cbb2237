"""The twelve whole functions in CuPy, with its fused kernels where they fit."""

import math

import cupy as cp


@cp.fuse()
def squares_about(x, centre):
    return cp.sum((x - centre) ** 2)


def likelihood(points, x):
    """An optimiser needs each value before it can choose the next point."""

    def normal_deviance(mean, log_sd):
        squares = float(squares_about(x, mean))
        return squares / (2 * math.exp(log_sd) ** 2) + len(x) * (log_sd + math.log(2 * math.pi) / 2)

    return cp.asarray([normal_deviance(*point) for point in points.tolist()][-1])


@cp.fuse()
def rescale(x, centre, scale):
    return (x - centre) / scale


def standardising(x):
    mean = x.mean()
    return rescale(x, mean, cp.sqrt(squares_about(x, mean) / (len(x) - 1)))


def drawdown(returns):
    wealth = cp.cumprod(1 + returns)
    # CuPy has no running maximum, so the reach of one is doubled until it covers the series.
    peak = wealth.copy()
    reach = 1
    while reach < len(peak):
        peak[reach:] = cp.maximum(peak[reach:], peak[:-reach])
        reach *= 2
    return ((peak - wealth) / peak).max()


@cp.fuse()
def is_kept(income, age):
    return (age >= 18) & (age < 65) & (income > 20000)


def filtering(income, age):
    return income[is_kept(income, age)]


def group_sums(sales, store, stores):
    return cp.bincount(store, sales, stores)


def sorting(x):
    return cp.sort(x)


@cp.fuse()
def bell(at, x, h):
    return cp.exp(-0.5 * ((at - x) / h) ** 2)


def kernel_density(at, x, h):
    return bell(at[:, None], x, h).mean(axis=1) / (h * math.sqrt(2 * math.pi))


def rolling_windows(x, width):
    windows = cp.lib.stride_tricks.as_strided(x, (len(x) - width + 1, width), x.strides * 2)
    return windows.std(axis=1, ddof=1)


def distance_matrix(x):
    return cp.sqrt(((x[:, None] - x) ** 2).sum(axis=2))


def k_means(x, centres, rounds):
    for _ in range(rounds):
        cluster = ((x[:, None] - centres) ** 2).sum(axis=2).argmin(axis=1)
        members = (cluster[:, None] == cp.arange(len(centres))).astype(x.dtype)
        centres = members.T @ x / members.sum(axis=0)[:, None]
    return centres


def bootstrap(x, times):
    return x[cp.random.randint(0, len(x), (times, len(x)))].mean(axis=1)


@cp.fuse()
def average(a, b, c, d):
    return (a + b + c + d) / 4


def stencil(u, steps):
    u = u.copy()
    for _ in range(steps):
        u[1:-1, 1:-1] = average(u[:-2, 1:-1], u[2:, 1:-1], u[1:-1, :-2], u[1:-1, 2:])
    return u
