"""Where rays meet a field, found in packets of 16 with no mesh."""
