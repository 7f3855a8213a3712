"""Audits and their draws."""
