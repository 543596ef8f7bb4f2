"""The Propagator network page."""
