"""Arithmetic on 3-tuples, which numba keeps in registers."""

import math

from programs.compiling import compiled
from programs.geometry import Vector

# Kernels release the GIL, so that threads render in parallel.
kernel = compiled(nogil=True, fastmath=True, error_model="numpy", forceinline=True)


@kernel
def dot(a: Vector, b: Vector) -> float:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@kernel
def along(a: Vector, b: Vector, t: float) -> Vector:
    """a + t·b"""
    return a[0] + t * b[0], a[1] + t * b[1], a[2] + t * b[2]


@kernel
def scaled(a: Vector, t: float) -> Vector:
    return t * a[0], t * a[1], t * a[2]


@kernel
def tinted(a: Vector, b: Vector) -> Vector:
    return a[0] * b[0], a[1] * b[1], a[2] * b[2]


@kernel
def unit(a: Vector) -> Vector:
    return scaled(a, 1 / math.sqrt(dot(a, a) + 1e-18))


@kernel
def smoothstep(low: float, high: float, x: float) -> float:
    t = min(max((x - low) / (high - low), 0.0), 1.0)
    return t * t * (3 - 2 * t)
