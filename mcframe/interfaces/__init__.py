"""The four kinds of part that a plugin can supply."""
