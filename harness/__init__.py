"""Load-test candidate NoSQL layouts side by side."""
