"""Sizes, limits, charges and money at production size, from the plans and a backend's cost model.

Start at `projection.py`. The examples use the names that `harness/plan/__init__.py` describes.
"""
