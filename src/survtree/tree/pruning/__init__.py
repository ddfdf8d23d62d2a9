"""Cutting a grown tree back to the size that the data support."""
