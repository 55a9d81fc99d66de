"""Many frames to meshes with the same settings: numbered files, resuming, and Dask."""
