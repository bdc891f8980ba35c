"""Learners and fitted models. Nothing here reads a file, prints or knows Prefect."""
