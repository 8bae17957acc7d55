"""Reads Cosmos DB: sample items, the definitions of containers, and live accounts."""
