"""The `sterling` command."""
