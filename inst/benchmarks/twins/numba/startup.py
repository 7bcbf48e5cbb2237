"""The 20-line function in Numba. Run as a script, it prints the seconds to its first result."""

import time
from math import erfc, exp, log, nan, pi, sqrt

import numpy as np
from numba import njit, prange


def implied_volatility(price, strike, volatility):
    for i in prange(len(price)):
        spot, discounted, sigma = 100.0, strike[i] * exp(-0.02), 0.3
        for _ in range(50):
            d1 = log(spot / discounted) / sigma + sigma / 2
            d2 = d1 - sigma
            excess = (spot * erfc(-d1 / sqrt(2)) - discounted * erfc(-d2 / sqrt(2))) / 2 - price[i]
            if abs(excess) < 1e-10:
                break
            vega = spot * exp(-d1 * d1 / 2) / sqrt(2 * pi)
            if vega < 1e-12:
                sigma = nan
                break
            sigma = max(sigma - excess / vega, sigma / 2)
        volatility[i] = sigma


if __name__ == "__main__":
    result = np.zeros(64)
    start = time.perf_counter()
    njit(implied_volatility, parallel=True)(np.full(64, 8.916), np.full(64, 100.0), result)
    print(time.perf_counter() - start)
    assert np.allclose(result, 0.2, atol=1e-4)
