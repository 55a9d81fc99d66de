"""Pictures of 3D fields, traced straight from the field."""
