"""A job becomes a measurement: create, load, check, measure, audit, clean up."""
