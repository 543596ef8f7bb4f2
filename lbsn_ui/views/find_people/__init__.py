"""The sections of Find people."""
