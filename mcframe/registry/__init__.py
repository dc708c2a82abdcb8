"""Finding plugins, and turning names into parts."""
