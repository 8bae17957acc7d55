"""Timelines: copied to every follower, or merged when they are read.

nosql-harness load feed
locust -f locustfiles/feed.py --host TARGET
"""

from locust import between

from harness.scenarios import StudyUser


class Feed(StudyUser):
    study = "feed"
    wait_time = between(0.05, 0.15)  # about ten operations a second, each sent to every layout
