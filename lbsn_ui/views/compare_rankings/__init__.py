"""The Compare rankings page."""
