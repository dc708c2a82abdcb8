"""The table that every format is read into: its cells, columns and names."""
