"""A log density as the reference: a PyMC model's, or a `Target`'s.

`sources` makes a `Space` of either. `smoothness` finds where its gradient can be believed, and
there `stein` supplies series. `walk` supplies them for any density, from the `moves` of a sampler
and the jumps between the peaks that `search` finds. `sizes` measures a fault once it is found.
"""
