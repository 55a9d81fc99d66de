"""Surface reconstruction: from a scanner's points to oriented samples, and from those to a mesh."""
