"""Each module loads data into both versions, and compares what some work costs in them."""
