"""Audits, reports and exports."""
