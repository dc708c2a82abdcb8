"""The one scikit-learn classifier that joins the parts."""
