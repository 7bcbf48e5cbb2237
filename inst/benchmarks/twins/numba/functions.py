"""The whole functions in Numba: loops fused by hand, and parallel where that pays.

Arrays from R are in column order, so the first index is the innermost.
"""

import math

import numpy as np
from numba import prange
from numba_options import parallel, serial

CHUNKS = 16


@serial
def chunk(k, n):
    return k * n // CHUNKS, (k + 1) * n // CHUNKS


@parallel
def normal_deviance(mean, log_sd, x):
    squares = 0.0
    for i in prange(len(x)):
        squares += (x[i] - mean) ** 2
    return squares / (2 * math.exp(log_sd) ** 2) + len(x) * (log_sd + math.log(2 * math.pi) / 2)


def likelihood(points, x):
    return [normal_deviance(mean, log_sd, x) for mean, log_sd in points.tolist()][-1]


@parallel
def standardising(x):
    mean = x.mean()
    sd = math.sqrt(((x - mean) ** 2).sum() / (len(x) - 1))
    return (x - mean) / sd


@serial
def drawdown(returns):
    wealth, peak, worst = 1.0, 0.0, 0.0
    for r in returns:
        wealth *= 1 + r
        peak = max(peak, wealth)
        worst = max(worst, (peak - wealth) / peak)
    return worst


@serial
def is_kept(income, age):
    return (age >= 18) & (age < 65) & (income > 20000)


@parallel
def filtering(income, age):
    counts = np.zeros(CHUNKS + 1, np.int64)
    for k in prange(CHUNKS):
        first, end = chunk(k, len(age))
        count = 0
        for i in range(first, end):
            count += is_kept(income[i], age[i])
        counts[k + 1] = count
    starts = np.cumsum(counts)
    kept = np.empty(starts[-1])
    for k in prange(CHUNKS):
        i, place = chunk(k, len(age))[0], starts[k]
        while place < starts[k + 1]:  # Writing every element saves a branch that is hard to guess.
            kept[place] = income[i]
            place += is_kept(income[i], age[i])
            i += 1
    return kept


@parallel
def group_sums(sales, store, stores):
    sums = np.empty((CHUNKS, stores))
    for k in prange(CHUNKS):
        first, end = chunk(k, len(sales))
        own = np.zeros(stores)
        for i in range(first, end):
            own[store[i]] += sales[i]
        sums[k] = own
    return sums.sum(axis=0)


@serial
def merge(a, b, merged):
    i = j = 0
    while i < len(a) and j < len(b):
        takes_b = b[j] < a[i]
        merged[i + j] = b[j] if takes_b else a[i]
        j += takes_b
        i += not takes_b
    merged[i + j :] = a[i:] if i < len(a) else b[j:]


@parallel
def sort_chunks(x):
    runs = np.empty(len(x))
    for k in prange(CHUNKS):
        first, end = chunk(k, len(x))
        runs[first:end] = np.sort(x[first:end])
    return runs


@parallel
def merge_pairs(runs, width, merged):
    n = len(runs)
    for pair in prange(CHUNKS // (2 * width)):
        k = 2 * width * np.int64(pair)
        first, middle, end = chunk(k, n)[0], chunk(k + width, n)[0], chunk(k + 2 * width, n)[0]
        merge(runs[first:middle], runs[middle:end], merged[first:end])


def sorting(x):
    """Numba's own sort is serial, so it sorts chunks, which are then merged in pairs."""
    runs, spare, width = sort_chunks(x), np.empty_like(x), 1
    while width < CHUNKS:
        merge_pairs(runs, width, spare)
        runs, spare, width = spare, runs, 2 * width
    return runs


@parallel
def kernel_density(at, x, h):
    density = np.empty(len(at))
    for i in prange(len(at)):
        total = 0.0
        for value in x:
            total += math.exp(-0.5 * ((at[i] - value) / h) ** 2)
        density[i] = total / (len(x) * h * math.sqrt(2 * math.pi))
    return density


@parallel
def rolling_windows(x, width):
    sds = np.empty(len(x) - width + 1)
    for i in prange(len(sds)):
        window = x[i : i + width]
        total = squares = 0.0
        for value in window:
            total += value
        mean = total / width
        for value in window:
            squares += (value - mean) ** 2
        sds[i] = math.sqrt(squares / (width - 1))
    return sds


@parallel
def distance_matrix(x):
    n, dimensions = x.shape
    distances = np.empty((n, n))
    for i in prange(n):
        row = distances[i]
        row[:] = 0
        for d in range(dimensions):
            own = x[i, d]
            for j in range(n):
                row[j] += (x[j, d] - own) ** 2
        for j in range(n):
            row[j] = math.sqrt(row[j])
    return distances.T


@parallel
def cluster_totals(x, centres):
    """For each chunk and cluster, the sum of each coordinate and then the number of points."""
    n, dimensions = x.shape
    totals = np.empty((CHUNKS, len(centres), dimensions + 1))
    for k in prange(CHUNKS):
        first, end = chunk(k, n)
        own = np.zeros((len(centres), dimensions + 1))
        for i in range(first, end):
            nearest, least = 0, math.inf
            for j in range(len(centres)):
                distance = 0.0
                for d in range(dimensions):
                    distance += (x[i, d] - centres[j, d]) ** 2
                if distance < least:
                    nearest, least = j, distance
            for d in range(dimensions):
                own[nearest, d] += x[i, d]
            own[nearest, dimensions] += 1
        totals[k] = own
    return totals


@serial
def k_means(x, centres, rounds):
    centres = np.ascontiguousarray(centres)
    for _ in range(rounds):
        totals = cluster_totals(x, centres).sum(axis=0)
        centres = np.ascontiguousarray(totals[:, :-1] / totals[:, -1:])
    return centres


@parallel
def bootstrap(x, times):
    means = np.empty(times)
    for k in prange(times):
        total = 0.0
        for _ in range(len(x)):
            total += x[int(np.random.random() * len(x))]
        means[k] = total / len(x)
    return means


@parallel
def relax(old, new):
    for j in prange(1, len(old) - 1):
        left, own, right, result = old[j - 1], old[j], old[j + 1], new[j]
        result[0], result[-1] = own[0], own[-1]
        for i in range(len(own) - 2):
            result[i + 1] = (own[i] + own[i + 2] + left[i + 1] + right[i + 1]) / 4
    new[0], new[-1] = old[0], old[-1]


def stencil(u, steps):
    grid = u.T
    buffers = np.empty_like(grid), np.empty_like(grid)
    for step in range(steps):
        relax(grid, buffers[step % 2])
        grid = buffers[step % 2]
    return grid.T


@parallel
def value_at_risk(returns, weights, level):
    n = len(returns)
    losses = np.empty(n)
    for k in prange(CHUNKS):
        first, end = chunk(k, n)
        own = losses[first:end]
        own[:] = 0
        for j in range(len(weights)):
            column, weight = returns[first:end, j], weights[j]
            for i in range(len(own)):
                own[i] -= column[i] * weight
    at_risk = np.quantile(losses, level)
    total, count = 0.0, 0
    for i in prange(n):
        if losses[i] > at_risk:
            total += losses[i]
            count += 1
    return at_risk, total / count


@parallel
def diversity(counts):
    sites, species = counts.shape
    entropy = np.empty(sites)
    for i in prange(sites):
        size = total = 0.0
        for j in range(species):
            size += counts[i, j]
        for j in range(species):
            if counts[i, j] > 0:
                p = counts[i, j] / size
                total -= p * math.log(p)
        entropy[i] = total
    return entropy


@parallel
def epidemic_peak(betas, gamma, days):
    peaks = np.empty(len(betas))
    for k in prange(len(betas)):
        s, infected, peak = 0.999, 0.001, 0.001
        for _ in range(days - 1):
            cases = betas[k] * s * infected
            s -= cases
            infected = infected + cases - gamma * infected
            peak = max(peak, infected)
        peaks[k] = peak
    return peaks


@serial
def mean_and_its_variance(expression, gene, samples):
    total = squares = 0.0
    for j in samples:
        total += expression[gene, j]
    mean = total / len(samples)
    for j in samples:
        squares += (expression[gene, j] - mean) ** 2
    return mean, squares / (len(samples) - 1) / len(samples)


@parallel
def differential_expression(expression, treated):
    a, b = np.flatnonzero(treated), np.flatnonzero(1 - treated)
    statistics = np.empty(len(expression))
    for gene in prange(len(expression)):
        mean_a, variance_a = mean_and_its_variance(expression, gene, a)
        mean_b, variance_b = mean_and_its_variance(expression, gene, b)
        statistics[gene] = (mean_a - mean_b) / math.sqrt(variance_a + variance_b)
    return statistics


@parallel
def autocorrelation(x, lags):
    n, mean = len(x), x.mean()
    sums = np.empty((CHUNKS, lags + 1))
    for k in prange(CHUNKS):
        first, end = chunk(k, n)
        own = np.zeros(lags + 1)
        for i in range(first, end):  # One pass, with a sum for each lag.
            later = x[i : i + lags + 1]
            z = later[0] - mean
            for lag in range(len(later)):
                own[lag] += z * (later[lag] - mean)
        sums[k] = own
    totals = sums.sum(axis=0)
    return totals[1:] / totals[0]
