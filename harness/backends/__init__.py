"""Steps become requests: one folder for each database."""
