"""A scene as a live web page or a shader. Its mathematics is traced from `formulas`."""
