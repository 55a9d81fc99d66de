"""The mathematics, written once for every back end.

A formula is a small branch-free function, or a method of a `NamedTuple` of constants, that
uses only arithmetic, comparisons, other formulas and the operations in `ops`. It runs as it
stands on NumPy arrays, and `compute` compiles everything in this package for vector lanes.
Numba cannot call a method of an empty tuple, so each class holds at least one constant.
"""
