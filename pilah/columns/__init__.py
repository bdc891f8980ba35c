"""The column spec: what each column means, and how its cells become numbers."""

from pilah.columns.column import Column, ColumnKind
from pilah.columns.names import find_column
from pilah.columns.spec import Batch, Spec
from pilah.columns.values import Value

__all__ = ["Batch", "Column", "ColumnKind", "Spec", "Value", "find_column"]
