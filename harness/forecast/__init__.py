"""Sizes, limits, charges and money at production size, from the plans, the estimates and a cost model.

Start at `projection.py`. The examples use the names that `harness/plan/__init__.py` describes.
"""
