"""A study becomes steps, and one executor runs them."""
