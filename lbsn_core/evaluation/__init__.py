"""Backtests and link prediction: splits, ground truth, metrics, comparisons and sweeps."""
