"""The parts of a `Preprocessor`: each is learnt from training rows, and held as plain arrays."""
