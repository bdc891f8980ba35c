"""Kinds that scikit-learn trains. Their fitted arrays are stored as data, like any model's."""
