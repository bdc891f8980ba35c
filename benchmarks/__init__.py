"""Pilah beside its peers: speed, memory and accuracy, each measured in one run."""
