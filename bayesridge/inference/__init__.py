"""The adapter to PyMC, and the inference methods that use it."""
