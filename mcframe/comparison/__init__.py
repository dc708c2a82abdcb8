"""Comparing strategies: the plan, the search, running it, and the result."""
