"""Sizes, limits, charges and money at production size, from the plans alone."""
