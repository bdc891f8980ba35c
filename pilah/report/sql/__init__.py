"""A model as one SELECT that scores rows inside a warehouse."""
