"""scikit-learn's contract, as a thin shell round the engine's `Fit`."""
