from pathlib import Path

from harness.study import bundled_studies

STUDIES = [*bundled_studies(), *sorted(map(str, (Path(__file__).parents[1] / "studies").glob("*.yaml")))]
