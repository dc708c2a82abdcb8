"""Studies on top of fitting: class orders, decision regions, and the papers' experiments."""
