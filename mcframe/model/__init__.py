"""From source columns to a class: the encoding, the scikit-learn estimator, and `Model`, which joins the two."""
