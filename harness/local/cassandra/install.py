"""Java, and Cassandra's jars in the user's cache."""

import os
import re
import shutil
import subprocess
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import platformdirs

from harness.errors import TargetFailed

VERSION = "5.0.9"

_GET_JAVA = (
    "Install Java 17 (on Debian or Ubuntu: apt install openjdk-17-jre-headless), or set JAVA_HOME to it."
)


def find_java() -> str:
    home = os.environ.get("JAVA_HOME")
    java = shutil.which("java", path=Path(home, "bin") if home else None)
    if not java:
        where = f"JAVA_HOME ({home})" if home else "the PATH"
        raise TargetFailed(f"A local Cassandra needs Java 17, and {where} has no java. {_GET_JAVA}")
    banner = subprocess.run([java, "-version"], capture_output=True, text=True, errors="replace").stderr
    version = re.search(r'version "((\d+)[^"]*)"', banner)
    if not version or version[2] != "17":
        found = f"is version {version[1]}" if version else "does not run"
        raise TargetFailed(f"A local Cassandra needs Java 17, and {java} {found}. {_GET_JAVA}")
    return java


def find_jars(on_fetch: Callable[[str], object]) -> Path:
    """The folder of jars. It appears whole or not at all, so an interrupted download is never used."""
    jars = platformdirs.user_cache_path("nosql-harness") / f"cassandra-{VERSION}"
    if jars.is_dir():
        return jars

    from filelock import FileLock

    on_fetch(f"Fetching Apache Cassandra {VERSION}, once")
    try:
        jars.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(f"{jars}.lock"):
            if not jars.is_dir():
                _fetch(jars, on_fetch)
    except (OSError, RuntimeError, ValueError) as error:
        reason = re.sub(r"//[^/\s]*@", "//", str(error))  # a mirror's URL may hold a password
        raise TargetFailed(
            f"Could not fetch Apache Cassandra {VERSION} into {jars.parent}: {reason}. Check the network "
            "and the disk, set MAVEN_MIRROR_URL, or name a running cluster: --target cassandra://HOST:PORT."
        ) from None
    return jars


def _fetch(jars: Path, on_fetch: Callable[[str], object]) -> None:
    from jgo.maven import MavenContext
    from jgo.parse import Coordinate

    scratch = Path(f"{jars}.partial")
    shutil.rmtree(scratch, ignore_errors=True)
    (scratch / "lib").mkdir(parents=True)
    mirror = os.environ.get("MAVEN_MIRROR_URL")
    remotes = {"mirror": mirror.rstrip("/")} if mirror else None
    maven = MavenContext(repo_cache=scratch / "repository", remote_repos=remotes, timeout=60)
    root = maven.create_dependency(Coordinate.parse(f"org.apache.cassandra:cassandra-all:{VERSION}"))
    roots, others = maven.resolver.resolve([root])
    needed = roots + [dependency for dependency in others if dependency.scope in ("compile", "runtime")]
    pool = ThreadPoolExecutor(8)
    try:
        for done, jar in enumerate(pool.map(lambda dependency: dependency.artifact.resolve(), needed), 1):
            jar.rename(scratch / "lib" / jar.name)
            on_fetch(f"Fetching Apache Cassandra {VERSION}, once: {done} of {len(needed)} jars")
        (scratch / "lib").rename(jars)
    finally:
        pool.shutdown(cancel_futures=True)
        shutil.rmtree(scratch)
