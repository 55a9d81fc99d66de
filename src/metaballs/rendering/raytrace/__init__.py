"""The ray tracer for 3D fields.

A picture goes through `PreparedField`, `fit_camera`, `render_setup` and `trace_image`, which hands
batches of pixels to an `Integrator`.
"""
