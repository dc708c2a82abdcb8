"""Finding what links the rows of a data set: `copies`, `near_copies`, identifiers and `drift`. `decide` chooses."""
