"""Measures what tools cost in context, and how well and how fast search finds them."""
