"""The workspace directory: datasets and the records derived from them."""
