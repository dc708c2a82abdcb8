"""The rules that decide by matches between pairs of classes."""
