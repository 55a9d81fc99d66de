"""Mesh files to triangles, and triangles to the closed surface of a solid.

trimesh reads GLB. It is not used for the other formats: it drops a 3MF's colours, splits a concave
face as if it were convex, and takes some files that are cut off for whole ones.
"""
