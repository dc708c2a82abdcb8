"""The published experiments, written on the public API. Published numbers are only ever a column to compare with."""
