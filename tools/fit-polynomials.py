#!/usr/bin/env python3
"""Fits the polynomials of the CPU's inlined maths, and prints them as a C++ header.

    python3 tools/fit-polynomials.py > src/targets/cpu/math/coefficients.h

Each fit is by least squares at Chebyshev nodes, which comes close to the minimax fit, and is
weighted by the effect on the final function's relative error. Coefficients are rounded one at a
time, the lowest first, and the rest fitted again to make up for it. Needs only Python 3.
"""

import math
import struct
from collections import namedtuple
from decimal import Decimal, getcontext

getcontext().prec = 120
NODES = 240

# The polynomial stands for the power series whose term n has the coefficient `term(n)`. It gets
# the fewest terms that keep its weighted error below 2^-(precision + spare_bits).
Problem = namedtuple("Problem", "name meaning term low high weight spare_bits")
Format = namedtuple("Format", "name precision round")


def factorial(n):
    return Decimal(math.factorial(n))


def arctan_of_inverse(n):
    return sum(Decimal(-1) ** k / ((2 * k + 1) * Decimal(n) ** (2 * k + 1)) for k in range(100))


LN2 = Decimal(2).ln()
HALF_PI = 8 * arctan_of_inverse(5) - 2 * arctan_of_inverse(239)
ROOT2 = Decimal(2).sqrt()
# The quotient of a range reduction is itself rounded, so the remainder can overshoot a little.
SLACK = Decimal("1.0001")
ANGLE = (HALF_PI / 2 + Decimal("0.01")) ** 2

PROBLEMS = [
    Problem("exp", "exp(r) = 1 + r + r^2 P(r), for |r| <= log(2) / 2",
            lambda n: 1 / factorial(n + 2),
            -LN2 / 2 * SLACK, LN2 / 2 * SLACK, abs, 3),
    Problem("log", "log(1 + f) = f - f^2 / 2 + f^3 P(f), for 1 + f from sqrt(1/2) to sqrt(2)",
            lambda n: Decimal(-1) ** n / (n + 3),
            1 / ROOT2 - 1, ROOT2 - 1, lambda f: f * f, 3),
    Problem("exp_near", "The same as exp, for |r| <= log(2) / 32",
            lambda n: 1 / factorial(n + 2),
            -LN2 / 32 * SLACK, LN2 / 32 * SLACK, lambda r: r * r, 2),
    Problem("log_near", "The same as log, for |f| <= 0.047",
            lambda n: Decimal(-1) ** n / (n + 3),
            Decimal("-0.047"), Decimal("0.047"), lambda f: f * f, 3),
    Problem("atanh", "2 atanh(s) = 2 s + 2 s^3 / 3 + s^5 P(s^2), for |s| <= 3 - 2 sqrt(2)",
            lambda n: Decimal(2) / (2 * n + 5),
            Decimal(0), (3 - 2 * ROOT2) ** 2 * SLACK, lambda z: z * z / 2, 13),
    Problem("sin", "sin(r) = r + r^3 P(r^2), for |r| <= pi / 4",
            lambda n: Decimal(-1) ** (n + 1) / factorial(2 * n + 3),
            Decimal(0), ANGLE, lambda z: z, 3),
    Problem("cos", "cos(r) = 1 - r^2 / 2 + r^4 P(r^2), for |r| <= pi / 4",
            lambda n: Decimal(-1) ** n / factorial(2 * n + 4),
            Decimal(0), ANGLE, lambda z: z * z, 3),
]

# Constants held as a sum of this many parts, each the rounded rest of those before.
SUMS = [("ln2", LN2, 2), ("half_pi", HALF_PI, 3), ("two_thirds", Decimal(2) / 3, 2)]

FORMATS = [
    Format("kDoubleCoefficients", 53, float),
    Format("kFloatCoefficients", 24, lambda x: struct.unpack("f", struct.pack("f", float(x)))[0]),
]


def horner(coefficients, x):
    total = Decimal(0)
    for coefficient in reversed(coefficients):
        total = total * x + Decimal(coefficient)
    return total


def first_unknown(matrix, right):
    """Solves a positive definite system, which needs no pivoting, for its first unknown."""
    rows = [row + [value] for row, value in zip(matrix, right)]
    for pivot in range(len(rows) - 1, 0, -1):
        for i in range(pivot):
            factor = rows[i][pivot] / rows[pivot][pivot]
            rows[i] = [a - factor * b for a, b in zip(rows[i], rows[pivot])]
    return rows[0][-1] / rows[0][0]


def fit_terms(samples, count, round_to_format):
    moments = [sum(w * w * x**k for x, _, w in samples) for k in range(2 * count)]
    coefficients = []
    for first in range(count):
        powers = range(first, count)
        rests = [(x, w * w * (y - horner(coefficients, x))) for x, y, w in samples]
        right = [sum(rest * x**i for x, rest in rests) for i in powers]
        matrix = [[moments[i + j] for j in powers] for i in powers]
        coefficients.append(round_to_format(first_unknown(matrix, right)))
    return coefficients


def fit(problem, number_format):
    """Returns the coefficients, and the base 2 logarithm of their largest weighted error."""
    series = [problem.term(n) for n in range(90)]
    middle, radius = (problem.high + problem.low) / 2, (problem.high - problem.low) / 2
    nodes = [middle + radius * Decimal(math.cos(math.pi * (i + 0.5) / NODES)) for i in range(NODES)]
    samples = [(x, horner(series, x), problem.weight(x)) for x in nodes]
    for count in range(2, 30):
        coefficients = fit_terms(samples, count, number_format.round)
        error = math.log2(max(abs(w * (y - horner(coefficients, x))) for x, y, w in samples))
        if error < -(number_format.precision + problem.spare_bits):
            return coefficients, error
    raise SystemExit(f"No polynomial for {problem.name} is accurate enough.")


def split(value, count, round_to_format):
    parts = []
    for _ in range(count):
        parts.append(round_to_format(value - sum(map(Decimal, parts))))
    return parts


def print_list(comment, numbers):
    texts = [mantissa.rstrip("0") + "p" + power
             for mantissa, power in (number.hex().split("p") for number in numbers)]
    lines = [", ".join(texts[i:i + 3]) for i in range(0, len(texts), 3)]
    print(f"    // {comment}\n    {{" + ",\n     ".join(lines) + "},")


def main():
    print("// Written by tools/fit-polynomials.py. Change that, not this.")
    print("#pragma once\n\n#include <initializer_list>\n\nnamespace gk::cpu {\n")
    print("using Terms = std::initializer_list<double>;\n\nstruct Coefficients {")
    print("  // Polynomials, from the constant term up.")
    for problem in PROBLEMS:
        print(f"  Terms {problem.name + ';':9}  // {problem.meaning}.")
    print("  // Constants, as sums of ever smaller parts.")
    for name, _, _ in SUMS:
        print(f"  Terms {name};")
    print("};\n\n// clang-format off")
    for number_format in FORMATS:
        print(f"inline const Coefficients {number_format.name} = {{")
        for problem in PROBLEMS:
            coefficients, error = fit(problem, number_format)
            print_list(f"{problem.name}: relative error 2^{error:.1f}", coefficients)
        for name, value, count in SUMS:
            print_list(name, split(value, count, number_format.round))
        print("};")
    print("// clang-format on\n\n}  // namespace gk::cpu")


if __name__ == "__main__":
    main()
