"""Pilah: explainable classification for data teams."""
