"""`make write-bench`: what writes cost in this version and in another, in one run."""
