"""An image as a grid of soft blobs, which melt into the filtered image.

Lengths are in texels, with y pointing down: texel (row, column) has its centre at
(column + 0.5, row + 0.5).
"""
