"""A writer for each mesh format. `formats` picks one.

The binary formats are a header and NumPy's own bytes. trimesh would write PLY in float32 and GLB
with no node offsets, either of which breaks a mesh that is far from the origin. OBJ and 3MF are
over 3 times as fast as trimesh's and lib3mf's in the benchmark `finishing`.
"""
