"""Where the balls are at each moment."""
