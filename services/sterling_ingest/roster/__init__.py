"""Rosters of politicians, and finding their mentions in posts."""
