"""From trained machines and new rows to decision values, scores and classes."""
