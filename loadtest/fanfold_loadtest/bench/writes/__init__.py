"""What writes cost in this version and in another, which do the same work in turns."""
