"""Models whose posterior is found without sampling: conjugate, hierarchical and sparse."""
