"""Isosurface extraction: marching cubes in 3D, marching squares in 2D, and mesh clean-up."""
