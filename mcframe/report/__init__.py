"""Showing results. Renderers compute nothing."""
