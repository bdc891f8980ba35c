"""The steps that flows are made of. Each wraps a plain function of `pilah.api`."""
