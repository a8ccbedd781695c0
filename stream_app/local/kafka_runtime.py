"""Finding or fetching what the local broker runs on: Java and Apache Kafka's jars."""

import os
import re
import shutil
import subprocess
import sys
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

from stream_app.contract.errors import UserError

KAFKA_VERSION = "4.4.0"
JAVA_VERSION = 17
# Without an SLF4J binding Kafka logs nothing.
_ARTIFACTS = f"org.apache.kafka:kafka_2.13:{KAFKA_VERSION}+org.slf4j:slf4j-simple:1.7.36"


@cache
def java() -> str:
    """The first recent enough Java in JAVA_HOME or on PATH, or else a fetched one."""
    home = os.environ.get("JAVA_HOME")
    for found in (home and shutil.which("java", path=Path(home, "bin")), shutil.which("java")):
        if found and _version(found) >= JAVA_VERSION:
            return found
    import cjdk

    try:
        return str(cjdk.java_home(vendor="temurin-jre", version="21") / "bin" / "java")
    except (cjdk.CjdkError, OSError):
        raise UserError(
            f"Kafka needs Java {JAVA_VERSION} or later, and none was found or could be fetched: "
            "install one (apt install default-jre-headless, brew install openjdk) or set JAVA_HOME"
        ) from None


def _version(java: str) -> int:
    banner = subprocess.run([java, "-version"], capture_output=True, text=True).stderr
    found = re.search(r'version "(\d+)', banner)
    return int(found[1]) if found else 0


def kafka_jars() -> Path:
    """The folder of Kafka's jars, fetched from Maven Central on first use."""
    cache_home = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    folder = cache_home.absolute() / "matchwarden" / f"kafka-{KAFKA_VERSION}"
    if not folder.is_dir():
        print(f"Fetching Apache Kafka {KAFKA_VERSION} (43 MB, once)...", file=sys.stderr)
        try:
            _fetch(folder)
        except (OSError, RuntimeError) as error:
            # Another broker may have finished the same fetch first.
            if not folder.is_dir():
                raise UserError(
                    f"cannot fetch Apache Kafka ({type(error).__name__}): check the network, "
                    f"or unpack the libs folder of a Kafka {KAFKA_VERSION} release as {folder}"
                ) from None
    return folder


def _fetch(folder: Path) -> None:
    from jgo.env import EnvironmentBuilder
    from jgo.maven import MavenContext

    folder.parent.mkdir(parents=True, exist_ok=True)
    # jgo would keep a download that was cut short for ever, so it gets a cache of its own.
    with TemporaryDirectory(dir=folder.parent) as scratch:
        maven = MavenContext(repo_cache=Path(scratch, "repository"))
        environment = EnvironmentBuilder(maven, cache_dir=Path(scratch)).from_endpoint(_ARTIFACTS)
        jars = Path(scratch, "jars")
        jars.mkdir()
        for jar in environment.all_jars:
            shutil.copy(jar, jars)
        jars.rename(folder)
