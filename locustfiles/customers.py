"""Customers with their addresses and password: embedded, referenced or in one partition.

nosql-harness load customers
locust -f locustfiles/customers.py --host TARGET
"""

from locust import between

from harness.scenarios import StudyUser


class Customers(StudyUser):
    study = "customers"
    wait_time = between(0.05, 0.15)  # about ten operations a second, each sent to every layout
