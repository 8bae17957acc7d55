"""Messages of busy and quiet channels, in time buckets of several widths.

nosql-harness load messages
locust -f locustfiles/messages.py --host TARGET
"""

from locust import between

from harness.scenarios import StudyUser


class Messages(StudyUser):
    study = "messages"
    wait_time = between(0.05, 0.15)  # about ten operations a second, each sent to every layout
