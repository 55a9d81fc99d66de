"""How Python becomes fast: SIMD types for Numba, the JIT policy and its cache, and threads."""
