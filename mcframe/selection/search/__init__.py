"""Choosing parameters by cross-validation: a `grid`, a `race` among its points, and their `trials` on inner folds."""
