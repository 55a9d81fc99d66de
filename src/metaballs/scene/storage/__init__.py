"""Scene files: `formats` has their text, `schema` reads it, and `describing` makes it."""
