"""Deciding which column is the label, and which columns are features."""
