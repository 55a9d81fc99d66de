"""The sparse grid: which balls reach each block, and the five queries that a field answers.

The queries are values over a block (`sums`), value and gradient at points (`probes`), the range
over a box (`ranges`), how far a ray is clear (`ray_bounds`) and attributes (`blending`). All five
go through `csg.walk`, and ask `primitives` about each ball.

Space is cut into blocks of 16 samples a side, one row to a SIMD vector; in 2D a block is one sample
thick. Values here are in thresholds, so the surface is at 1. Balls are always summed in their own
order, so no result depends on the count of threads.
"""
