"""Writes a study of a database that exists. Each source is read into one `Catalog`, which is written out."""
