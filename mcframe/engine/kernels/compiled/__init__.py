"""The compiled inner loops over kernel values."""
