"""One pydantic model per job: the single definition behind options, YAML, Python and forms."""
