"""Where a field crosses its threshold, as geometry."""
