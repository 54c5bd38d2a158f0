"""Draws: their one class, their one reader, their weights, and all that ArviZ does for them."""
