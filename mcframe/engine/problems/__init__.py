"""What a solver is given and what it returns: kinds of problem, sets of them, solutions and warm starts."""
