"""The ray tracer for 3D fields.

A picture goes through `Prepared`, `fit_camera`, `render_setup` and `trace_image`, which hands
batches of pixels to an `Integrator`.
"""
