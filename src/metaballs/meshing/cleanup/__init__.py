"""Passes over a finished mesh, as plain arrays. Each keeps it closed and manifold."""
