"""Methods that score users against venues: one module each, discovered by the registry."""
