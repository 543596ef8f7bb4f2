"""The Link prediction page."""
