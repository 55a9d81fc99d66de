"""Thin GPU loops round the same formulas that the CPU calls."""
