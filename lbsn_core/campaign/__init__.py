"""Campaign plans from a forecast: user selection, explanations, backtests and the brief."""
