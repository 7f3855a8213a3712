"""Handing posts to people and taking their answers."""
