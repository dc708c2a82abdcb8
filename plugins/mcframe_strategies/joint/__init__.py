"""The all-in-one machines: their strategies, their common dual problem and the solver for that."""
