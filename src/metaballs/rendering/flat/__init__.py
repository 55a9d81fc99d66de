"""The rasteriser for 2D fields, on the CPU and on a GPU."""
