"""The models that come from count tables and moments, and the counting behind them."""
