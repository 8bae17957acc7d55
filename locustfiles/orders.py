"""Orders that grow without bound: inside the customer, apart, or only the newest inside.

nosql-harness load orders
locust -f locustfiles/orders.py --host TARGET
"""

from locust import between

from harness.scenarios import StudyUser


class Orders(StudyUser):
    study = "orders"
    wait_time = between(0.05, 0.15)  # about ten operations a second, each sent to every layout
