"""Runs the steps that `plan/` chose. It chooses nothing itself."""
