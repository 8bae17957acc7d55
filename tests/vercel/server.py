"""@vercel/cosmosdb-server: independent, so that the client and the simulator cannot share a mistake."""

import os
import subprocess
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock
from platformdirs import user_cache_path

VERSION = "1.0.1"


@contextmanager
def running():
    """Yields the server's URL. It takes any key."""
    command = ["node", Path(__file__).with_name("server.js")]
    environment = os.environ | {"NODE_PATH": str(_installed())}
    with subprocess.Popen(
        command, env=environment, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    ) as child:
        try:
            url = child.stdout.readline().strip()
            assert url.startswith("http://127.0.0.1:"), "@vercel/cosmosdb-server did not start"
            yield url
        finally:
            child.kill()


def _installed():
    folder = user_cache_path("nosql-harness") / f"vercel-cosmosdb-server-{VERSION}"
    folder.mkdir(parents=True, exist_ok=True)
    done = folder / "installed"
    with FileLock(folder / "install.lock"):
        if not done.exists():
            quiet = ["--no-package-lock", "--no-audit", "--no-fund", "--ignore-scripts", "--loglevel=error"]
            package = f"@vercel/cosmosdb-server@{VERSION}"
            subprocess.run(["npm", "install", "--prefix", folder, *quiet, package], check=True)
            done.touch()
    return folder / "node_modules"
