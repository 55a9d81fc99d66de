"""SVG, images and text to regions of flat colour. Shapely does the polygon booleans."""
