"""Readers that build a `Dataset` from files, and writers for exports."""
