"""The public `Field`, with its falloffs, shapes, CSG tree and transforms."""
