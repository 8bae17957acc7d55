"""A second locustfile for every test: a dead worker is soon missed, and the metrics linger less."""

import locust.runners

from harness.run import metrics

locust.runners.HEARTBEAT_LIVENESS = 5
metrics.LAST_SCRAPE_S = 1.5
