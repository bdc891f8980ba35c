"""The columns that every workload has. Apart from the generators, so that peers load no polars."""

KEY, TARGET = "id", "y"
