"""Ray casting against a field, with no mesh: a BVH over blocks, and ray marching within each."""
