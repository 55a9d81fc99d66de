"""An outline as plain arrays, and a writer for each format. `formats` picks one."""
