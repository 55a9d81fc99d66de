"""Fields as pixels."""
