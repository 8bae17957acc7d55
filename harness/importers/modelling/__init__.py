"""Turns a catalog, from whichever source, into the entities, patterns and layout of a study."""
