"""File readers, live collectors and roster matching."""
