"""Targets that the harness starts itself, on loopback."""
