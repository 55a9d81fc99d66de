"""The public `Field`, with its falloffs and shapes."""
