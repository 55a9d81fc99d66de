"""Fields in time: motion, scene files, demos and animation."""
