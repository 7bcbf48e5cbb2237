"""The compute-bound programs in Numba."""

import math

from numba import prange
from numba_options import parallel, serial


@serial
def normal_cdf(x):
    return 0.5 * math.erfc(-x * math.sqrt(0.5))


@parallel
def black_scholes(spot, strike, years, rate, sigma, price):
    for i in prange(len(price)):
        spread = sigma * math.sqrt(years[i])
        d1 = (math.log(spot[i] / strike[i]) + (rate + sigma**2 / 2) * years[i]) / spread
        discounted = strike[i] * math.exp(-rate * years[i])
        price[i] = spot[i] * normal_cdf(d1) - discounted * normal_cdf(d1 - spread)


@parallel
def mandelbrot(re, im, limit, counts):
    for j in prange(len(im)):
        for i in range(len(re)):
            x, y, n = 0.0, 0.0, 0
            while n < limit and x * x + y * y <= 4:
                x, y = x * x - y * y + re[i], 2 * x * y + im[j]
                n += 1
            counts[i, j] = n


@parallel
def n_body(x, y, z, mass, acceleration):
    for i in prange(len(x)):
        ax = ay = az = 0.0
        for j in range(len(x)):
            dx, dy, dz = x[j] - x[i], y[j] - y[i], z[j] - z[i]
            r2 = dx * dx + dy * dy + dz * dz + 0.01
            pull = mass[j] / (r2 * math.sqrt(r2))
            ax += pull * dx
            ay += pull * dy
            az += pull * dz
        acceleration[i, 0], acceleration[i, 1], acceleration[i, 2] = ax, ay, az


@parallel
def kernel_density(at, x, bandwidth, density):
    for i in prange(len(at)):
        total = 0.0
        for j in range(len(x)):
            total += math.exp(-0.5 * ((at[i] - x[j]) / bandwidth) ** 2)
        density[i] = total / (len(x) * bandwidth * math.sqrt(2 * math.pi))


@parallel
def recurrence(alpha, beta, returns, likelihood):
    for i in prange(len(alpha)):
        variance, total = 1.0, 0.0
        for t in range(len(returns) - 1):
            variance = 0.05 + alpha[i] * returns[t] ** 2 + beta[i] * variance
            total += math.log(variance) + returns[t + 1] ** 2 / variance
        likelihood[i] = -total / 2


@parallel
def matrix_rows(x, centres, nearest):
    for i in prange(x.shape[0]):
        least, best = 1e300, 0
        for k in range(centres.shape[0]):
            distance = 0.0
            for j in range(x.shape[1]):
                distance += (x[i, j] - centres[k, j]) ** 2
            if distance < least:
                least, best = distance, k + 1
        nearest[i] = best
