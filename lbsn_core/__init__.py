"""Find propagators and customers in location-based social network data."""
