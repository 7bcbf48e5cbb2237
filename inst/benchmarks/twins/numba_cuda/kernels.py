"""The kernel programs in numba-cuda."""

import math

from numba import cuda


def over(axes):
    """Makes a kernel, and launches it with a thread for each row or cell of its last argument."""

    def decorate(function):
        kernel = cuda.jit(function)
        block = (256,) if axes == 1 else (32, 8)

        def launch(*arguments):
            grid = tuple(-(-extent // size) for extent, size in zip(arguments[-1].shape, block))
            kernel[grid, block](*arguments)

        return launch

    return decorate


@cuda.jit(device=True)
def normal_cdf(x):
    return 0.5 * math.erfc(-x * math.sqrt(0.5))


@over(1)
def black_scholes(spot, strike, years, rate, sigma, price):
    i = cuda.grid(1)
    if i < len(price):
        spread = sigma * math.sqrt(years[i])
        d1 = (math.log(spot[i] / strike[i]) + (rate + sigma * sigma / 2) * years[i]) / spread
        discounted = strike[i] * math.exp(-rate * years[i])
        price[i] = spot[i] * normal_cdf(d1) - discounted * normal_cdf(d1 - spread)


@over(2)
def mandelbrot(re, im, limit, counts):
    i, j = cuda.grid(2)
    if i < len(re) and j < len(im):
        a, b, most = re[i], im[j], int(limit)
        x, y, n = 0.0, 0.0, 0
        while n < most and x * x + y * y <= 4:
            x, y = x * x - y * y + a, 2 * x * y + b
            n += 1
        counts[i, j] = n


@over(1)
def n_body(x, y, z, mass, acceleration):
    i = cuda.grid(1)
    if i < len(x):
        xi, yi, zi = x[i], y[i], z[i]
        ax = ay = az = 0.0
        for j in range(len(x)):
            dx, dy, dz = x[j] - xi, y[j] - yi, z[j] - zi
            r2 = dx * dx + dy * dy + dz * dz + 0.01
            pull = mass[j] / (r2 * math.sqrt(r2))
            ax += pull * dx
            ay += pull * dy
            az += pull * dz
        acceleration[i, 0], acceleration[i, 1], acceleration[i, 2] = ax, ay, az


@over(1)
def kernel_density(at, x, bandwidth, density):
    i = cuda.grid(1)
    if i < len(at):
        point, total = at[i], 0.0
        for j in range(len(x)):
            z = (point - x[j]) / bandwidth
            total += math.exp(-0.5 * z * z)
        density[i] = total / (len(x) * bandwidth * math.sqrt(2 * math.pi))


@over(1)
def recurrence(alpha, beta, returns, likelihood):
    i = cuda.grid(1)
    if i < len(alpha):
        a, b, variance, total = alpha[i], beta[i], 1.0, 0.0
        for t in range(len(returns) - 1):
            variance = 0.05 + a * returns[t] ** 2 + b * variance
            total += math.log(variance) + returns[t + 1] ** 2 / variance
        likelihood[i] = -total / 2


@over(1)
def matrix_rows(x, centres, nearest):
    i = cuda.grid(1)
    if i < len(nearest):
        least, best = math.inf, 0
        for k in range(centres.shape[0]):
            distance = 0.0
            for j in range(x.shape[1]):
                distance += (x[i, j] - centres[k, j]) ** 2
            if distance < least:
                least, best = distance, k + 1
        nearest[i] = best


@over(1)
def saxpy(a, x, y):
    i = cuda.grid(1)
    if i < len(y):
        y[i] = a * x[i] + y[i]


@over(2)
def stencil(u, smooth):
    i, j = cuda.grid(2)
    if 0 < i < u.shape[0] - 1 and 0 < j < u.shape[1] - 1:
        smooth[i, j] = 0.2 * (u[i, j] + u[i - 1, j] + u[i + 1, j] + u[i, j - 1] + u[i, j + 1])


@over(1)
def sparse_product(start, column, value, x, y):
    i = cuda.grid(1)
    if i < len(y):
        total = 0.0
        for k in range(start[i], start[i + 1]):
            total += value[k] * x[column[k] - 1]
        y[i] = total


@over(1)
def drawdown(prices, worst):
    i = cuda.grid(1)
    if i < len(worst):
        peak, deepest = prices[0, i], 0.0
        for day in range(1, prices.shape[0]):
            peak = max(peak, prices[day, i])
            deepest = max(deepest, 1 - prices[day, i] / peak)
        worst[i] = deepest


@over(2)
def bray_curtis(counts, dissimilarity):
    a, b = cuda.grid(2)
    if a < counts.shape[0] and b < counts.shape[0]:
        apart = total = 0.0
        for s in range(counts.shape[1]):
            apart += abs(counts[a, s] - counts[b, s])
            total += counts[a, s] + counts[b, s]
        dissimilarity[a, b] = apart / total if total > 0 else 0.0


@over(2)
def reproduction_number(cases, weights, estimate):
    day, region = cuda.grid(2)
    if 0 < day < cases.shape[0] and region < cases.shape[1]:
        pressure = 0.0
        for lag in range(min(day, len(weights))):
            pressure += cases[day - 1 - lag, region] * weights[lag]
        estimate[day, region] = (cases[day, region] + 1) / (pressure + 1)


@over(1)
def autocovariance(x, covariance):
    k = cuda.grid(1)
    if k < len(covariance):
        total = 0.0
        for t in range(len(x) - k - 1):
            total += x[t] * x[t + k + 1]
        covariance[k] = total / len(x)
