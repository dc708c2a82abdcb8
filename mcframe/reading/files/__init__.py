"""Opening, unpacking and decoding files, within limits."""
