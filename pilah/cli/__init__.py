"""The `pilah` command."""

from pilah.cli.app import main

__all__ = ["main"]
