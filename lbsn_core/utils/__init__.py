"""Domain-independent utilities: errors, settings, files and formatting."""
