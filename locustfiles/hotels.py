"""A hotel chain's queries and bookings: a table for each query, views, indexes or joins.

nosql-harness load hotels
locust -f locustfiles/hotels.py --host TARGET
"""

from locust import between

from harness.scenarios import StudyUser


class Hotels(StudyUser):
    study = "hotels"
    wait_time = between(0.05, 0.15)  # about ten operations a second, each sent to every layout
