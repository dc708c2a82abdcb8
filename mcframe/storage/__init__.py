"""Model files, and arrays with JSON for anything else that is kept."""
