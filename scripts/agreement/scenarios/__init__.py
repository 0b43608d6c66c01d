"""Seeded random clusters, and the questions to ask about them."""
