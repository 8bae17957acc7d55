"""The one source of counts, sizes, skew and churn, for the planner, the forecast and `suggest`.

It works from the study alone, on distributions of a few hundred values. So its time and its memory are the
same for a billion records as for ten. Start at `estimator.py`. The examples use the names that
`harness/plan/__init__.py` describes.
"""
