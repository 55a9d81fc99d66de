"""A writer for each mesh format. `formats` picks one."""
