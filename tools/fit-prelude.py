#!/usr/bin/env python3
"""Fits the prelude's approximations and writes inst/prelude/coefficients.R.

Usage, from the root of the repository, with mpmath installed: python3 tools/fit-prelude.py
"""

import textwrap

import mpmath as mp

mp.mp.dps = 60
OUTPUT = "inst/prelude/coefficients.R"


def nodes(low, high, count=120):
    """Chebyshev points, which crowd towards the ends as the extremes of the error do."""
    low, high = mp.mpf(low), mp.mpf(high)
    return [low + (high - low) * (1 - mp.cospi((k + 0.5) / mp.mpf(count))) / 2 for k in range(count)]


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


FAMILIES = [trigonometry, normal]


def main():
    parts = [comment("Written by tools/fit-prelude.py. Coefficients run from the lowest order up.")]
    for family in FAMILIES:
        parts.extend(family())
    with open(OUTPUT, "w", encoding="ascii") as file:
        file.write("\n".join(parts))


if __name__ == "__main__":
    main()
