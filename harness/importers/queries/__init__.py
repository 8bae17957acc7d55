"""Reads what an application asks of its database, in SQL, CQL or the language of Cosmos DB."""
