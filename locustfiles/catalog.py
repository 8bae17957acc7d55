"""Products and their tags: link rows, arrays of ids or copied names.

nosql-harness load catalog
locust -f locustfiles/catalog.py --host TARGET
"""

from locust import between

from harness.scenarios import StudyUser


class Catalog(StudyUser):
    study = "catalog"
    wait_time = between(0.05, 0.15)  # about ten operations a second, each sent to every layout
