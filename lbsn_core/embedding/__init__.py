"""Graphs, random walks and trainers: a `Dataset` or arrays in, arrays out."""
