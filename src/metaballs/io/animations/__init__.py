"""A writer for each animation format. `formats` picks one."""
