"""Measures the constants of Cassandra's CPU model. `python -m benchmarks.server_cpu` prints them."""
