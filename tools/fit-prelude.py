#!/usr/bin/env python3
"""Fits the prelude's approximations and writes inst/prelude/math/coefficients.R.

Usage, from the root of the repository, with mpmath installed: python3 tools/fit-prelude.py
"""

import itertools
import math
import textwrap

import mpmath as mp

mp.mp.dps = 60
OUTPUT = "inst/prelude/math/coefficients.R"


def nodes(low, high, count=120):
    """Chebyshev points, which crowd towards the ends as the extremes of the error do."""
    return [low + (high - low) * mp.sinpi(mp.mpf(k + 0.5) / (2 * count))**2 for k in range(count)]


def evaluate(coefficients, x):
    return mp.polyval(coefficients[::-1], x)


def fit(f, points, top, bottom=0, at_zero=None):
    """A ratio of polynomials of degrees `top` and `bottom`, close to f in relative error.

    Least squares on the linearised error, divided by the previous denominator (Sanathanan and
    Koerner) and reweighted towards the minimax fit (Lawson). `at_zero` fixes the constant term.
    Returns the numerator, the denominator and the largest error once both are rounded to doubles.
    """
    values = [f(x) for x in points]
    fixed = [] if at_zero is None else [mp.mpf(at_zero)]
    free = top + 1 - len(fixed)
    weights, denominator = [mp.mpf(1)] * len(points), [mp.mpf(1)]

    def errors(p, q):
        return [abs(evaluate(p, x) / evaluate(q, x) / y - 1) for x, y in zip(points, values)]

    for step in range(16):
        rows = []
        for x, y, weight in zip(points, values, weights):
            scale = mp.sqrt(weight) / (y * evaluate(denominator, x))
            row = [x**k for k in range(len(fixed), top + 1)]
            row += [-y * x**k for k in range(1, bottom + 1)] + [y - sum(fixed)]
            rows.append([scale * entry for entry in row])
        *columns, target = zip(*rows)
        with mp.workdps(300):  # The normal equations square an already large condition number.
            gram = mp.matrix([[mp.fdot(a, b) for b in columns] for a in columns])
            solution = list(mp.lu_solve(gram, [mp.fdot(a, target) for a in columns]))
        numerator, denominator = fixed + solution[:free], [mp.mpf(1)] + solution[free:]
        if step >= 6:
            weights = [w * e for w, e in zip(weights, errors(numerator, denominator))]
    numerator, denominator = ([mp.mpf(float(c)) for c in p] for p in (numerator, denominator))
    return numerator, denominator, max(errors(numerator, denominator))


def comment(text):
    return textwrap.fill(text, 100, initial_indent="# ", subsequent_indent="# ") + "\n"


def vector(name, numbers):
    body = ", ".join(repr(float(number)) for number in numbers)
    body = textwrap.fill(body, 100, initial_indent="  ", subsequent_indent="  ")
    return f"{name} <- c(\n{body}\n)\n"


def fitted(name, about, *arguments, **options):
    numerator, denominator, error = fit(*arguments, **options)
    if min(denominator) <= 0:
        raise ValueError(f"{name} may have a pole between the points: try other degrees.")
    text = comment(f"{about} Relative error {float(error):.1e}.")
    if len(denominator) == 1:
        return text + vector(f"{name}_terms", numerator)
    return text + vector(f"{name}_top", numerator) + vector(f"{name}_bottom", denominator)


def trigonometry():
    squares = nodes(0, 1 / 16)
    yield fitted("sinpi", "(sin(pi r) / r - pi) / r^2 in r^2, for |r| <= 1/4.",
                 lambda s: (mp.sinpi(mp.sqrt(s)) / mp.sqrt(s) - mp.pi) / s, squares, 6)
    yield fitted("cospi", "(cos(pi r) - 1) / r^2 in r^2, for |r| <= 1/4.",
                 lambda s: (mp.cospi(mp.sqrt(s)) - 1) / s, squares, 6)


def normal():
    def scaled_tail(z):
        return mp.ncdf(-z) * mp.exp(z * z / 2)

    half_line = [4 * t / (1 - t) for t in nodes(0, 1)]
    yield fitted("normal_tail", "pnorm(-z) exp(z^2 / 2), for z >= 0.",
                 scaled_tail, half_line, 9, 10, at_zero=0.5)
    yield fitted("normal_tail_float", "The same in single precision.",
                 scaled_tail, half_line, 4, 5, at_zero=0.5)

    def quantile_ratio(w):
        excess = mp.sqrt(-mp.expm1(-w))
        return mp.sqrt(2) * mp.erfinv(excess) / excess

    yield fitted("normal_quantile", "qnorm(p) / (2p - 1) in w = -log(4p (1 - p)), for w <= 38.",
                 quantile_ratio, [12 * t / (1 - t) for t in nodes(0, 38 / 50)], 14, 13)
    yield fitted("normal_quantile_near", "The same for w <= 7.", quantile_ratio, nodes(0, 7), 8, 6)


def gamma_functions():
    def stirling_error(x):
        return mp.loggamma(x) - (x - 0.5) * mp.log(x) + x - mp.log(2 * mp.pi) / 2

    root = mp.findroot(mp.digamma, 1.46)
    yield fitted("stirling", "lgamma(x) less Stirling's formula, for x >= 1.",
                 stirling_error, [1 / t for t in nodes(0, 1)], 7, 8)
    yield fitted("log_gamma", "lgamma(1 + t) / (t (t - 1)), for t in [0, 5].",
                 lambda t: mp.loggamma(1 + t) / (t * (t - 1)), nodes(0, 5), 8, 8)
    yield comment("The positive zero of digamma, in two parts.") + vector(
        "digamma_root", [root, root - float(root)])
    yield fitted("digamma", "digamma(1 + t) / (1 + t - root), for t in [0, 5].",
                 lambda t: mp.digamma(1 + t) / (1 + t - root), nodes(0, 5), 7, 8)
    yield fitted("digamma_far", "(log(x) - 1 / (2x) - digamma(x)) x^2 in 1 / x^2, for x >= 6.",
                 lambda s: (-mp.log(s) / 2 - mp.sqrt(s) / 2 - mp.digamma(1 / mp.sqrt(s))) / s,
                 nodes(0, 1 / 36), 7)
    yield fitted("trigamma", "x trigamma(x) in 1 / x, for x >= 1.",
                 lambda t: mp.psi(1, 1 / t) / t, nodes(0, 1), 8, 8, at_zero=1)
    yield comment("The factorials of 0 to 170, correctly rounded.") + vector(
        "factorials", [math.factorial(n) for n in range(171)])


def expansion_polynomials(order):
    """The coefficients of w^0 to w^order in w / u, each a polynomial in d.

    u is a standardised beta variable, w the signed root of twice its deviance, and d the
    difference of the shapes over their sum. They obey u u' = w (1 + d u - (1 - d^2) u^2 / 4).
    """
    def combine(terms):
        """The sum of weight * left * right."""
        total = [mp.mpf(0)] * (order + 1)
        for weight, left, right in terms:
            for (i, a), (j, b) in itertools.product(enumerate(left), enumerate(right)):
                if a and b:
                    total[i + j] += weight * a * b
        return total

    u, square = [[0], [1]], [[0], [0], [1]]
    for k in range(2, order + 2):
        scale = mp.mpf(2) / (k + 1)
        square.append(combine([(scale, [0, 1], u[k - 1]), (scale / 4, [-1, 0, 1], square[k - 1])]))
        cross = [(-0.5, u[i], u[k + 1 - i]) for i in range(2, k)]
        u.append(combine([(0.5, [1], square[k + 1])] + cross))
    inverse = [[1]]
    for k in range(1, order + 1):
        inverse.append(combine([(-1, u[i + 1], inverse[k - i]) for i in range(1, k + 1)]))
    return inverse


def tails():
    yield fitted("deviance", "(atanh(v) - v) / v^3 in v^2, for |v| <= 1/2.",
                 lambda s: (mp.atanh(mp.sqrt(s)) / mp.sqrt(s) - 1) / s, nodes(0, 1 / 4), 13)
    rows = [p[k::-2] for k, p in enumerate(expansion_polynomials(14))][1:]
    yield comment(
        "The terms of order 1 to 14 in large_shape_slope(), one after another. That of order k is "
        "a polynomial in the skew with the powers k, k - 2, ..., listed in that order."
    ) + vector("large_shape_terms", itertools.chain(*rows))


FAMILIES = [trigonometry, normal, gamma_functions, tails]


def main():
    parts = [comment("Written by tools/fit-prelude.py. Coefficients run from the lowest order up.")]
    for family in FAMILIES:
        parts.extend(family())
    with open(OUTPUT, "w", encoding="ascii") as file:
        file.write("\n".join(parts))


if __name__ == "__main__":
    main()
