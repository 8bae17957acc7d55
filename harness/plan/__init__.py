"""Chooses the requests that serve each pattern under a layout. It sends none: `execute/` does that.

Start at `planner.py`, which lists the passes in order. docs/architecture.md has a glossary.

The examples in this folder and in `forecast/` run as doctests. In them, `customers` and `hotels` are the
bundled studies, `cosmos` and `cassandra` are the backends, and `planned(study, layout, backend)` gives a
`LayoutPlan`. `tests/test_examples.py` defines these names.
"""
