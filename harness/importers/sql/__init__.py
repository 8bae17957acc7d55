"""Reads SQL: scripts and dumps, SQLite files, and live databases."""
