"""Several things in one picture: composited in 2D, and traced together in 3D.

Water and a tiled floor are drawn here too, even for one field.
"""
