"""The decorators of Numba's twins, so that one source serves the strict and the fastmath peer."""

import numba

fastmath = False


def serial(function, **options):
    return numba.njit(function, fastmath=fastmath, error_model="numpy", cache=True, **options)


def parallel(function):
    return serial(function, parallel=True)
