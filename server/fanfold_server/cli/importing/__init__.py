"""`fanfold import`: from the lines of a file to batches of records."""
