"""Decision trees: one breadth-first builder, of which every named algorithm is a setting."""
