"""Events of many tenants: keyed by tenant, by user, by both joined, or by a hierarchy.

nosql-harness load tenants
locust -f locustfiles/tenants.py --host TARGET
"""

from locust import between

from harness.scenarios import StudyUser


class Tenants(StudyUser):
    study = "tenants"
    wait_time = between(0.05, 0.15)  # about ten operations a second, each sent to every layout
