"""The console: one render function a page. Pages call ops as the viewer, and add no ability."""
