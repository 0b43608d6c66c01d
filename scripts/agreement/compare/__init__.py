"""Puts recorded questions to Stowage and checks its answers."""
