"""A field to a mesh that is true to a tolerance, by cubical marching squares on an octree.

`octree` splits cells until the surface in each is flat enough, and finds where it crosses their
edges. `edges` gives each crossing to the leaves round it, and `polygons` joins those of a leaf into
loops and fills them. All of a leaf's triangles lie within it, so no others can cross them.
`refusing` has a leaf split if they miss the tolerance, and `simplifying` takes out those that flat
and straight parts do not need.

For many plain balls, `drafts` makes most of the mesh on a grid, and the octree only patches that.
"""
