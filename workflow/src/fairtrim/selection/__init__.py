"""Choosing trees from their votes."""
