"""A measurement becomes a result: statistics, thresholds and the verdict."""
