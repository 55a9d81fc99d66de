"""Which balls matter where, and their sums.

Space is cut into blocks of 16 samples a side, one row to a vector; in 2D a block is one sample
thick. Values here are in thresholds, so the surface is at 1. Balls are always summed in their
own order, so no result depends on the count of threads.
"""
