"""From rows to kernel values: the routes, their precision, and the Gram matrix that a solver reads."""
