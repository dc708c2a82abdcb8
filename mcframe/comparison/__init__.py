"""Comparing candidates: plan the work, run it, judge the scores, and render the result."""
