"""The published experiments. Published numbers are only ever a column to compare with."""
