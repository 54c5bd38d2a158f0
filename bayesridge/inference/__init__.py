"""The PyMC twins of the conjugate models, and their sampler. Only this folder imports PyMC."""
