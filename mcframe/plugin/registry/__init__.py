"""Finding plugins, and turning names into components."""
