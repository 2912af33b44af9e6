#!/usr/bin/env python3
"""Prints the coefficients in runtime_templates/math/, lowest power first. Needs numpy and mpmath."""

from collections.abc import Callable

import mpmath as mp
import numpy as np

Function = Callable[[mp.mpf], mp.mpf]
mp.mp.dps = 60


def fit_float(name: str, f: Function, weight: Function, low: float, high: float, terms: int) -> None:
    """Minimises the largest weight * |p - f| by Lawson's reweighted least squares.

    Coefficients are rounded to float one at a time, so that the later ones make up for it.
    """
    x = low + (high - low) * (1 - np.cos(np.pi * (np.arange(1000) + 0.5) / 1000)) / 2
    scale = np.array([float(weight(mp.mpf(v))) for v in x])
    residual = scale * np.array([float(f(mp.mpf(v))) for v in x])
    basis = scale[:, None] * np.vander(x, terms, increasing=True)
    coefficients = []
    for k in range(terms):
        q, r = np.linalg.qr(basis[:, k:])
        emphasis = np.ones_like(x)
        for _ in range(200):
            root = np.sqrt(emphasis)
            solution = np.linalg.lstsq(q * root[:, None], residual * root, rcond=None)[0]
            emphasis *= np.abs(q @ solution - residual)
            emphasis /= emphasis.max()
        coefficients.append(np.float32(np.linalg.solve(r, solution)[0]))
        residual -= float(coefficients[-1]) * basis[:, k]
    print(f"{name} (error {np.abs(residual).max():.1e}):", ", ".join(f"{c!s}F" for c in coefficients))


def fit_double(name: str, f: Function, low: float, high: float, terms: int) -> None:
    """Interpolates at Chebyshev nodes, which is within a bit or two of the best fit."""
    nodes = [low + (high - low) * (1 - mp.cospi(mp.mpf(2 * k + 1) / (2 * terms))) / 2 for k in range(terms)]
    coefficients = mp.lu_solve([[x**k for k in range(terms)] for x in nodes], [f(x) for x in nodes])
    error = max(abs(sum(c * x**k for k, c in enumerate(coefficients)) - f(x)) for x in mp.linspace(low, high, 99)[1:])
    print(f"{name} (error {float(error):.1e}):", ", ".join(repr(float(c)) for c in coefficients))


def of_square(f: Function) -> Function:
    return lambda z: f(mp.sqrt(z))


def fit_odd_float(name: str, f: Function, high: float, terms: int) -> None:
    """Fits p in f(x) = x + x^3 p(x^2), for the least relative error up to `high`."""
    fit_float(name, of_square(lambda x: (f(x) - x) / x**3), of_square(lambda x: x**3 / f(x)), 0, high**2, terms)


def exp_tail(r: mp.mpf) -> mp.mpf:
    return (mp.expm1(r) - r) / r**2


def log_tail(f: mp.mpf) -> mp.mpf:
    return (mp.log1p(f) - f) / f**2


def gelu_factor(a: mp.mpf) -> mp.mpf:
    return mp.ncdf(-a) ** 0.25 / (5.625 - a)


def gelu_weight(a: mp.mpf) -> mp.mpf:
    """Asks most of the fit near 1, where rounding leaves the least room."""
    return 4 * mp.ncdf(-a) / gelu_factor(a) * (0.3 + a * mp.exp(-a * a / 2))


def erfc_factor(t: mp.mpf) -> mp.mpf:
    x = 3 * (1 + t) / (1 - t)
    return (x + 0.5) * mp.erfc(x) * mp.exp(x * x)


def main() -> None:
    fit_float("exp_tail", exp_tail, lambda r: abs(r * r / mp.expm1(r)), -0.347, 0.347, 5)
    fit_float("exp_of_nonpositive", lambda r: mp.expm1(r) / r, lambda r: abs(r) / mp.exp(r), -0.347, 0.347, 5)
    fit_float("log", log_tail, lambda f: abs(f * f / mp.log1p(f)), -0.293, 0.4143, 9)
    fit_float("softplus", log_tail, lambda f: f * f / mp.log1p(f), 0, 1, 9)
    fit_float("erf", lambda a: mp.log(mp.erfc(-a)) / a - 1, lambda a: a * mp.erfc(-a) / mp.erf(a), -4, 0, 8)
    fit_float("gelu", gelu_factor, gelu_weight, 0, 5.525, 8)
    fit_odd_float("sin", mp.sin, 1.5709, 4)
    fit_odd_float("atan", mp.atan, 1, 8)
    fit_odd_float("asin", mp.asin, 0.5, 5)
    fit_odd_float("sinh", mp.sinh, 1, 3)
    fit_double("log2 in pow", of_square(lambda s: 2 * mp.atanh(s) / s / mp.log(2)), 0, 0.02944, 6)
    fit_double("exp2 in pow", lambda r: mp.expm1(r * mp.log(2)) / r, -0.5, 0.5001, 7)

    fit_double("exp", exp_tail, -0.347, 0.3471, 11)
    fit_double("log", of_square(lambda s: 2 * (mp.atanh(s) - s - s**3 / 3) / s**5), 0, 0.02944, 8)
    fit_double("erf", of_square(lambda x: mp.erf(x) / x - 1), 0, 1, 12)
    fit_double("erfc", erfc_factor, -0.715, 0.81, 22)
    fit_double("sin", of_square(lambda x: (mp.sin(x) - x) / x**3), 0, 0.617, 7)
    fit_double("cos", of_square(lambda x: (mp.cos(x) - 1 + x * x / 2) / x**4), 0, 0.617, 6)
    fit_double("atan", of_square(lambda x: (mp.atan(x) - x) / x**3), 0, 0.25, 13)
    with mp.workprec(1300):
        bits = int(2 / mp.pi * 2 ** (32 * 37))
    print("2 / pi:", ", ".join(f"0x{bits >> 32 * k & 0xFFFFFFFF:08x}" for k in reversed(range(37))))


if __name__ == "__main__":
    main()
