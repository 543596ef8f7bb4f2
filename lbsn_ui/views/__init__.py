"""A package for each page, with what that page alone uses."""
