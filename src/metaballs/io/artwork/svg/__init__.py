"""Static SVG as a browser draws it. What cannot be honoured is an error, and is never left out."""
