"""Users' data to a field: point clouds, SPH fluids and molecules."""
