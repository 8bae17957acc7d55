"""Sizes and times mean the same in a study, a limit, a bill and a report."""

KB = 1024  # bytes, as the services' limits and prices count them
MB = 1024 * KB
GB = 1024 * MB

DAY_S = 86_400
YEAR_DAYS = 365.25
