"""Fields as pixels: `flat` rasterises in 2D, `raytrace` traces in 3D, and `styles` sets the look.

The package is not called `render`, since importing it would then replace the function `mb.render`.
"""
