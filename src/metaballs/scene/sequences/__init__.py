"""Many frames with the same settings: particle files as a scene, and frames to meshes."""
