"""The GIF encoder: colour quantisation, dithering, LZW and the container.

Pillow's encoder cannot stream, since it holds every frame in memory. It also gives each frame a
palette of its own, so still areas flicker.
"""
