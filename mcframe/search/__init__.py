"""Candidates, splits, and the search of their parameters, which `fit`, `compare` and the studies share."""
