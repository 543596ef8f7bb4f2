"""The Embedding space page."""
