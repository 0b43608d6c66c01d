"""Puts scenarios to a real control plane and notes its answers."""
