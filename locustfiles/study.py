"""Any study. Leave --study out if the target holds only one.

nosql-harness load shop.yaml
locust -f locustfiles/study.py --study shop.yaml --host TARGET
"""

from locust import between

from harness.scenarios import StudyUser


class Study(StudyUser):
    wait_time = between(0.05, 0.15)  # about ten operations a second, each sent to every layout
