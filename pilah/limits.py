"""Sizes past which Pilah refuses a job at once. Each is far above real use."""

COLUMNS = 20_000
CLASSES = 2_000
DISTINCT_VALUES = 1_000_000
LINE_BYTES = 2_000_000
YAML_BYTES = 1_000_000
MODEL_BYTES = 1_000_000_000
NESTING = 32
