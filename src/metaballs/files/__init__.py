"""File formats, to and from plain arrays."""
