"""Drawing decision regions, for which models are trained on a plane of the data."""
