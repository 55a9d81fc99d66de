"""How Python becomes fast: vector lanes, the compile policy and its cache, and threads."""
