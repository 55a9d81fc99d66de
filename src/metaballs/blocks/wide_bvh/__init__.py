"""The faces that are near 16 points, through a 16-wide BVH of oriented boxes.

It is every fourth level of a part's binary BVH, down to *twigs* of up to 16 faces. A box that
lies along its patch of surface is thin, so even a distant point needs only two or three twigs.
"""
