"""From a file to a data set, and from a data set to the matrix that an estimator takes."""
