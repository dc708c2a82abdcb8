"""Reading text with delimiters: CSV and its relatives."""
