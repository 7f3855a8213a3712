"""Pools, imports, rosters and collectors."""
