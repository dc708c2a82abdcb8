"""Kernel values, dual problems and trained machines: everything that is shared or counted."""
