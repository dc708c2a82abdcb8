"""Reading a file into a data set, and turning a data set into the matrix that an estimator takes."""
