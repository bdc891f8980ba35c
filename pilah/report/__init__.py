"""How models and their results are shown: as text, drawings, pages, reasons and SQL."""
