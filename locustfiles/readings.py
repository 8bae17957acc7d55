"""Readings of sensors: an item each, in bins, or rolled up.

nosql-harness load readings
locust -f locustfiles/readings.py --host TARGET
"""

from locust import between

from harness.scenarios import StudyUser


class Readings(StudyUser):
    study = "readings"
    wait_time = between(0.05, 0.15)  # about ten operations a second, each sent to every layout
