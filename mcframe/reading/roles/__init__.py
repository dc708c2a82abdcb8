"""Giving each column its role: the label, a feature of some kind, a clue to linked rows, or left out."""
