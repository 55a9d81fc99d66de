"""Every reader, writer and codec, to and from the containers in `data`."""
