"""The four kinds of component that a plugin can supply."""
