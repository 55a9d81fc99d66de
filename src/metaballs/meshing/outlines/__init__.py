"""Contouring a 2D field: from blocks of samples, to crossings, to nested loops."""
