"""A writer for each outline format. `formats` picks one."""
