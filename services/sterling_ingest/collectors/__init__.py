"""Live collectors. Each has a `collect(run)` that goes on until it is stopped, saving posts with its position."""
