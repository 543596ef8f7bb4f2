"""A learned model of calibrated visit probabilities: see docs/forecast.md."""
