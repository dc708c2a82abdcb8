"""Choosing a model: candidates, splits, grids and the search, which fit, plot, orders and compare share."""
