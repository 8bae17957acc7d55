"""Sizes, cost, statistics and the verdict."""
