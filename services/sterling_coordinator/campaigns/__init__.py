"""Creating campaigns and moving them from the first pick to the last score."""
