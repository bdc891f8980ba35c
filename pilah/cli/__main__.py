"""`python -m pilah.cli`, for where the `pilah` script is not on the path."""

from pilah.cli import main

raise SystemExit(main())
