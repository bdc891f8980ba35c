"""Files that people save, CSV and Excel, whose cells are text until their columns are typed."""
