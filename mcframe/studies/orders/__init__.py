"""The study of class orders."""
