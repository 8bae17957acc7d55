"""Reads Cassandra: CQL scripts, the output of DESCRIBE, and live keyspaces."""
