"""Fields in time: motion, scene files, demos and sequences of frames."""
