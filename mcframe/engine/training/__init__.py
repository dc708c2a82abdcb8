"""From a training set and four components to a `Fit`."""
