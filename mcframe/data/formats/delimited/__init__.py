"""Text with delimiters: CSV and its relatives."""
