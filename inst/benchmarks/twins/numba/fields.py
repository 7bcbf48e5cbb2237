"""The programs from several fields, in Numba."""

from math import asin, cos, erfc, exp, lgamma, log, log1p, pi, sin, sqrt

import numpy as np
from numba import prange
from numba_options import parallel, serial

NA_INTEGER = -(2**31)


@parallel
def american_put(strike, sigma, steps, price):
    n = int(steps)
    for i in prange(len(price)):
        up, growth = exp(sigma[i] * sqrt(1 / n)), exp(0.03 / n)
        p = (growth - 1 / up) / (up - 1 / up)
        value = np.empty(n + 1)
        for j in range(n + 1):
            value[j] = max(strike[i] - 100 * up ** (2 * j - n), 0.0)
        for step in range(n - 1, -1, -1):
            spot = 100 * up**-step
            for j in range(step + 1):
                value[j] = max((p * value[j + 1] + (1 - p) * value[j]) / growth, strike[i] - spot)
                spot = spot * up * up
        price[i] = value[0]


@serial
def one_yield(price, coupon, years):
    y = 0.05
    while True:
        value = slope = 0.0
        for t in range(1, years + 1):
            present = (coupon + (100 if t == years else 0)) / (1 + y) ** t
            value += present
            slope -= t * present / (1 + y)
        change = (value - price) / slope
        y -= change
        if abs(change) < 1e-10:
            return y


@parallel
def bond_yield(price, coupon, years, result):
    for i in prange(len(price)):
        result[i] = one_yield(price[i], coupon[i], int(years[i]))


@parallel
def drawdown(prices, worst):
    for asset in prange(prices.shape[1]):
        peak, deepest = prices[0, asset], 0.0
        for day in range(1, prices.shape[0]):
            peak = max(peak, prices[day, asset])
            deepest = max(deepest, 1 - prices[day, asset] / peak)
        worst[asset] = deepest


@serial
def rates(x, y, capacity, attack):
    eaten = attack * x * y / (1 + x)
    return x * (1 - x / capacity) - eaten, 0.5 * eaten - 0.3 * y


@parallel
def predator_prey(capacity, attack, prey):
    h = 0.05
    for i in prange(len(prey)):
        x, y = 1.0, 0.5
        for _ in range(500):
            x1, y1 = rates(x, y, capacity[i], attack[i])
            x2, y2 = rates(x + h / 2 * x1, y + h / 2 * y1, capacity[i], attack[i])
            x3, y3 = rates(x + h / 2 * x2, y + h / 2 * y2, capacity[i], attack[i])
            x4, y4 = rates(x + h * x3, y + h * y3, capacity[i], attack[i])
            x += h / 6 * (x1 + 2 * x2 + 2 * x3 + x4)
            y += h / 6 * (y1 + 2 * y2 + 2 * y3 + y4)
        prey[i] = x


@parallel
def abundance(counts, mean, detection, loglik):
    seen, missed = log(detection), log1p(-detection)
    for site in prange(len(mean)):
        total = 0.0
        for n in range(61):
            term = exp(n * log(mean[site]) - mean[site] - lgamma(n + 1))
            for visit in range(counts.shape[1]):
                k = counts[site, visit]
                if k > n:
                    term = 0.0
                else:
                    ways = lgamma(n + 1) - lgamma(k + 1) - lgamma(n - k + 1)
                    term *= exp(ways + k * seen + (n - k) * missed)
            total += term
        loglik[site] = log(total)


@parallel
def bray_curtis(counts, dissimilarity):
    sites, species = counts.shape
    for b in prange(sites):
        for a in range(sites):
            apart = total = 0.0
            for s in range(species):
                apart += abs(counts[a, s] - counts[b, s])
                total += counts[a, s] + counts[b, s]
            dissimilarity[a, b] = apart / total if total > 0 else 0.0


@parallel
def seasonal_epidemic(r0, phase, peak):
    for k in prange(len(r0)):
        s, e, i, highest = 0.999, 0.0, 0.001, 0.001
        for step in range(731):
            beta = r0[k] / 5 * (1 + 0.3 * cos(2 * pi * (0.5 * step - phase[k]) / 365))
            exposed, onset = 0.5 * beta * s * i, 0.5 * e / 3
            s -= exposed
            e += exposed - onset
            i += onset - 0.5 * i / 5
            highest = max(highest, i)
        peak[k] = highest


@parallel
def reproduction_number(cases, weights, estimate):
    for region in prange(cases.shape[1]):
        for day in range(1, cases.shape[0]):
            pressure = 0.0
            for lag in range(min(day, len(weights))):
                pressure += cases[day - 1 - lag, region] * weights[lag]
            estimate[day, region] = (cases[day, region] + 1) / (pressure + 1)


@parallel
def outbreak(population, r0, size):
    for run in prange(len(size)):
        susceptible, infected = int(population) - 3, 3
        while infected > 0:
            infected = np.random.binomial(susceptible, 1 - exp(-r0 * infected / population))
            susceptible -= infected
        size[run] = population - susceptible


@parallel
def hardy_weinberg(genotypes, p_value):
    for snp in prange(genotypes.shape[0]):
        observed = np.zeros(3, np.int32)
        for person in range(genotypes.shape[1]):
            if genotypes[snp, person] != NA_INTEGER:
                observed[genotypes[snp, person]] += 1
        n = observed[0] + observed[1] + observed[2]
        q = (observed[1] + 2 * observed[2]) / (2 * n)
        expected = n * (1 - q) ** 2, 2 * n * q * (1 - q), n * q**2
        statistic = 0.0
        for k in range(3):
            statistic += (observed[k] - expected[k]) ** 2 / expected[k]
        p_value[snp] = erfc(sqrt(statistic / 2))


@parallel
def kmer_hash(bases, k, modulus, result):
    for i in prange(len(result)):
        h = 0
        for j in range(int(k)):
            h = (h * 4 + bases[i + j]) % int(modulus)
        result[i] = h


@parallel
def edit_distance(reads, barcode, distance):
    m = len(barcode)
    for read in prange(reads.shape[0]):
        row = np.empty(m + 1, np.int32)
        for j in range(m + 1):
            row[j] = j
        for i in range(reads.shape[1]):
            base, diagonal = reads[read, i], row[0]
            row[0] = i + 1
            for j in range(m):
                best = min(row[j] + 1, row[j + 1] + 1, diagonal + (base != barcode[j]))
                diagonal = row[j + 1]
                row[j + 1] = best
        distance[read] = row[m]


@parallel
def nearest_station(lat, lon, station_lat, station_lon, km):
    radians = pi / 180
    for i in prange(len(lat)):
        best = 1e300
        for s in range(len(station_lat)):
            north = sin((station_lat[s] - lat[i]) * radians / 2)
            east = sin((station_lon[s] - lon[i]) * radians / 2)
            a = north**2 + cos(lat[i] * radians) * cos(station_lat[s] * radians) * east**2
            best = min(best, 2 * 6371 * asin(sqrt(a)))
        km[i] = best


@parallel
def interpolation(x, y, z, power, surface):
    for j in prange(surface.shape[1]):
        for i in range(surface.shape[0]):
            weighted = weights = 0.0
            for k in range(len(z)):
                w = 1 / sqrt((i + 1 - x[k]) ** 2 + (j + 1 - y[k]) ** 2) ** power
                weighted += w * z[k]
                weights += w
            surface[i, j] = weighted / weights


@parallel
def point_in_polygon(x, y, corner_x, corner_y, result):
    for i in prange(len(x)):
        inside, a = False, len(corner_x) - 1
        for b in range(len(corner_x)):
            if (corner_y[a] > y[i]) != (corner_y[b] > y[i]):
                along = (y[i] - corner_y[a]) / (corner_y[b] - corner_y[a])
                if x[i] < corner_x[a] + along * (corner_x[b] - corner_x[a]):
                    inside = not inside
            a = b
        result[i] = inside


@parallel
def bilateral_filter(image, radius, smooth):
    n, m = image.shape
    r = int(radius)
    for j in prange(m):
        for i in range(n):
            total = weights = 0.0
            for dj in range(-r, r + 1):
                for di in range(-r, r + 1):
                    pixel = image[min(max(i + di, 0), n - 1), min(max(j + dj, 0), m - 1)]
                    w = exp(-(di**2 + dj**2) / 8 - (pixel - image[i, j]) ** 2 / 0.02)
                    total += w * pixel
                    weights += w
            smooth[i, j] = total / weights


@parallel
def game_of_life(board, following):
    n, m = board.shape
    for j in prange(m):
        for i in range(n):
            neighbours = -board[i, j]
            for dj in range(-1, 2):
                for di in range(-1, 2):
                    neighbours += board[(i + di) % n, (j + dj) % m]
            following[i, j] = neighbours == 3 or (neighbours == 2 and board[i, j] == 1)


@parallel
def rolling_sd(x, width, result):
    w = int(width)
    for first in prange(len(x) - w + 1):
        window = x[first : first + w]
        total = squares = 0.0
        for k in range(w):
            total += window[k]
        centre = total / w
        for k in range(w):
            squares += (window[k] - centre) ** 2
        result[first + w - 1] = sqrt(squares / (w - 1))


@parallel
def autocovariance(x, covariance):
    for k in prange(len(covariance)):
        later = x[k + 1 :]
        total = 0.0
        for t in range(len(later)):
            total += x[t] * later[t]
        covariance[k] = total / len(x)


@parallel
def holt_winters(y, alpha, gamma, error):
    for i in prange(len(alpha)):
        season = np.zeros(12)
        level, trend, squares = y[0], 0.0, 0.0
        for t in range(1, len(y)):
            miss = y[t] - (level + trend + season[t % 12])
            squares += miss**2
            level = level + trend + alpha[i] * miss
            trend += 0.05 * alpha[i] * miss
            season[t % 12] += gamma[i] * (1 - alpha[i]) * miss
        error[i] = squares
