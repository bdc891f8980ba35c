"""What both sides share. Apart from the generators, so that the peers' script loads no polars."""

import sys

KEY, TARGET, TEXT = "id", "y", "body"
PILAH = (sys.executable, "-m", "pilah.cli")
ROLES = ("--target", TARGET, "--key", KEY)
ROWS_TO_FIT_A_SCORER = 200_000
