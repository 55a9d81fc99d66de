"""Plain containers: particles, mesh arrays, loops and frames. They know no field and no format."""
