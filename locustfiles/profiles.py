"""Profiles whose presence changes all the time: kept whole, or split in two.

nosql-harness load profiles
locust -f locustfiles/profiles.py --host TARGET
"""

from locust import between

from harness.scenarios import StudyUser


class Profiles(StudyUser):
    study = "profiles"
    wait_time = between(0.05, 0.15)  # about ten operations a second, each sent to every layout
