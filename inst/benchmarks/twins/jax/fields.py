"""The programs from several fields, in JAX. The last argument gives only the result's shape."""

from functools import partial

import jax.numpy as jnp
from jax import jit, lax, random
from jax.scipy import special, stats


@partial(jit, static_argnums=2)
def american_put(strike, sigma, steps, _):
    n = int(steps)
    up, growth = jnp.exp(sigma * jnp.sqrt(1 / n)), jnp.exp(0.03 / n)
    p = (growth - 1 / up) / (up - 1 / up)

    def step_back(_, state):
        value, spot = state[0], state[1] * up
        hold = (p * jnp.roll(value, -1, axis=0) + (1 - p) * value) / growth
        return jnp.maximum(hold, strike - spot), spot

    spot = 100 * up ** (2.0 * jnp.arange(n + 1)[:, None] - n)
    return lax.fori_loop(0, n, step_back, (jnp.maximum(strike - spot, 0), spot))[0][0]


@jit
def bond_yield(price, coupon, years, _):
    t = jnp.arange(1.0, 31.0)
    cash = coupon[:, None] * (t <= years[:, None]) + 100 * (t == years[:, None])

    def improve(state):
        y = state[0]
        present = cash * jnp.exp(-t * jnp.log1p(y)[:, None])
        change = (present.sum(1) - price) / (-(t * present).sum(1) / (1 + y))
        return y - change, jnp.max(jnp.abs(change))

    start = jnp.full_like(price, 0.05), 1.0
    return lax.while_loop(lambda state: state[1] >= 1e-10, improve, start)[0]


@jit
def drawdown(prices, worst):
    def step(state, price):
        peak = jnp.maximum(state[0], price)
        return (peak, jnp.maximum(state[1], 1 - price / peak)), None

    return lax.scan(step, (prices[0], jnp.zeros_like(worst)), prices)[0][1]


@jit
def predator_prey(capacity, attack, _):
    def rates(x, y):
        eaten = attack * x * y / (1 + x)
        return x * (1 - x / capacity) - eaten, 0.5 * eaten - 0.3 * y

    def step(_, state, h=0.05):
        x, y = state
        x1, y1 = rates(x, y)
        x2, y2 = rates(x + h / 2 * x1, y + h / 2 * y1)
        x3, y3 = rates(x + h / 2 * x2, y + h / 2 * y2)
        x4, y4 = rates(x + h * x3, y + h * y3)
        return x + h / 6 * (x1 + 2 * x2 + 2 * x3 + x4), y + h / 6 * (y1 + 2 * y2 + 2 * y3 + y4)

    return lax.fori_loop(0, 500, step, (jnp.ones_like(attack), jnp.full_like(attack, 0.5)))[0]


@jit
def abundance(counts, mean, detection, _):
    n = jnp.arange(61.0)
    seen = stats.binom.logpmf(counts[:, :, None].astype(float), n, detection).sum(1)
    return special.logsumexp(stats.poisson.logpmf(n, mean[:, None]) + seen, axis=1)


@jit
def bray_curtis(counts, _):
    totals = counts.sum(1)
    return lax.map(lambda site: jnp.abs(counts - site).sum(1), counts) / (totals[:, None] + totals)


@jit
def seasonal_epidemic(r0, phase, _):
    def step(k, state):
        s, e, i, highest = state
        beta = r0 / 5 * (1 + 0.3 * jnp.cos(2 * jnp.pi * (0.5 * k - phase) / 365))
        exposed, onset = 0.5 * beta * s * i, 0.5 * e / 3
        i = i + onset - 0.5 * i / 5
        return s - exposed, e + exposed - onset, i, jnp.maximum(highest, i)

    start = tuple(jnp.full_like(r0, share) for share in (0.999, 0, 0.001, 0.001))
    return lax.fori_loop(0, 731, step, start)[3]


@jit
def reproduction_number(cases, weights, _):
    lags, days = len(weights), len(cases)
    padded = jnp.pad(cases, ((lags, 0), (0, 0)))
    pressure = sum(weights[k] * padded[lags - 1 - k :][:days] for k in range(lags))
    return ((cases + 1) / (pressure + 1)).at[0].set(0)


@jit
def outbreak(population, r0, size):
    def generation(state):
        susceptible, infected, key = state
        key, draw = random.split(key)
        infected = random.binomial(draw, susceptible, 1 - jnp.exp(-r0 * infected / population))
        return susceptible - infected, infected, key

    start = jnp.full_like(size, population - 3), jnp.full_like(size, 3), random.key(1)
    return population - lax.while_loop(lambda state: jnp.any(state[1] > 0), generation, start)[0]


@jit
def hardy_weinberg(genotypes, _):
    observed = jnp.stack([jnp.sum(genotypes == g, axis=1) for g in range(3)])
    n = observed.sum(0)
    q = (observed[1] + 2 * observed[2]) / (2 * n)
    expected = n * jnp.stack([(1 - q) ** 2, 2 * q * (1 - q), q**2])
    return special.erfc(jnp.sqrt(jnp.sum((observed - expected) ** 2 / expected, axis=0) / 2))


@partial(jit, static_argnums=(1, 2))
def kmer_hash(bases, k, modulus, result):
    h = 0
    for j in range(int(k)):
        h = (h * 4 + bases[j : j + len(result)]) % int(modulus)
    return h


@jit
def edit_distance(reads, barcode, _):
    def next_row(row, base):
        def cell(left, column):
            diagonal, above, letter = column
            best = jnp.minimum(jnp.minimum(left, above) + 1, diagonal + (base != letter))
            return best, best

        rest = lax.scan(cell, row[0] + 1, (row[:-1], row[1:], barcode))[1]
        return jnp.concatenate([row[:1] + 1, rest]), None

    first = jnp.tile(jnp.arange(len(barcode) + 1, dtype=jnp.int32)[:, None], len(reads))
    return lax.scan(next_row, first, reads.T)[0][-1]


@jit
def nearest_station(lat, lon, station_lat, station_lon, _):
    lat1, lon1 = jnp.radians(lat)[:, None], jnp.radians(lon)[:, None]
    lat2, lon2 = jnp.radians(station_lat), jnp.radians(station_lon)
    north, east = jnp.sin((lat2 - lat1) / 2), jnp.sin((lon2 - lon1) / 2)
    a = north**2 + jnp.cos(lat1) * jnp.cos(lat2) * east**2
    return jnp.min(2 * 6371 * jnp.arcsin(jnp.sqrt(a)), axis=1)


@jit
def interpolation(x, y, z, power, surface):
    i, j = jnp.indices(surface.shape)[..., None] + 1
    w = 1 / jnp.sqrt((i - x) ** 2 + (j - y) ** 2) ** power
    return w @ z / w.sum(2)


@jit
def point_in_polygon(x, y, corner_x, corner_y, _):
    def cross(inside, edge):
        ax, ay, bx, by = edge
        return inside ^ (((ay > y) != (by > y)) & (x < ax + (y - ay) / (by - ay) * (bx - ax))), None

    edges = corner_x, corner_y, jnp.roll(corner_x, -1), jnp.roll(corner_y, -1)
    return lax.scan(cross, jnp.zeros(len(x), bool), edges, unroll=10)[0]


@partial(jit, static_argnums=1)
def bilateral_filter(image, radius, _):
    r, (n, m) = int(radius), image.shape
    padded = jnp.pad(image, r, mode="edge")
    total = weights = 0
    for dj in range(-r, r + 1):
        for di in range(-r, r + 1):
            pixel = padded[r + di : r + di + n, r + dj : r + dj + m]
            w = jnp.exp(-(di**2 + dj**2) / 8 - (pixel - image) ** 2 / 0.02)
            total, weights = total + w * pixel, weights + w
    return total / weights


@jit
def game_of_life(board, _):
    columns = board + jnp.roll(board, 1, 0) + jnp.roll(board, -1, 0)
    neighbours = columns + jnp.roll(columns, 1, 1) + jnp.roll(columns, -1, 1) - board
    return ((neighbours == 3) | ((neighbours == 2) & (board == 1))).astype(jnp.int32)


@partial(jit, static_argnums=1)
def rolling_sd(x, width, _):
    w = int(width)
    shifted = [x[k : len(x) - w + 1 + k] for k in range(w)]
    centre = sum(shifted) / w
    return jnp.pad(jnp.sqrt(sum((part - centre) ** 2 for part in shifted) / (w - 1)), (w - 1, 0))


@jit
def autocovariance(x, covariance):
    return jnp.stack([x[:-lag] @ x[lag:] for lag in range(1, len(covariance) + 1)]) / len(x)


@jit
def holt_winters(y, alpha, gamma, _):
    def step(t, state):
        level, trend, season, squares = state
        miss = y[t] - (level + trend + season[t % 12])
        season = season.at[t % 12].add(gamma * (1 - alpha) * miss)
        return level + trend + alpha * miss, trend + 0.05 * alpha * miss, season, squares + miss**2

    zeros = jnp.zeros_like(alpha)
    start = zeros + y[0], zeros, jnp.zeros((12, len(alpha))), zeros
    return lax.fori_loop(1, len(y), step, start)[3]
