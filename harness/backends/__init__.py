"""A folder for each database, with all that is particular to it.

`base.py` says what a backend offers, and `registry.py` finds the one for a name or a URL.
"""
