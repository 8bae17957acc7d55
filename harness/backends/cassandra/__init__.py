"""Apache Cassandra and other CQL services."""
