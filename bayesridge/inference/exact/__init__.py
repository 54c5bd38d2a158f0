"""The exact posterior of a PyMC model.

Its parameters are split into w, in which the log density is quadratic, and the rest, h. Given h, w
is Gaussian and is integrated out. A lattice over h does the rest.
"""
