"""Tables and arrays for the exploration pages."""
