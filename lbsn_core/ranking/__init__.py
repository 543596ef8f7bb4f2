"""Scores to ranked users and recommended venues."""
