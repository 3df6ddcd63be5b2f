"""One real Apache Kafka node on loopback, without Docker. Needs Java 17 or later, and Maven to fetch the jars once.

python scripts/broker.py start [--port 9092]
python scripts/broker.py stop
"""

import argparse
import fcntl
import hashlib
import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Self

POM = Path(__file__).resolve().with_name("broker-pom.xml")
CACHE = POM.parent.parent / ".cache" / "kafka"
CLUSTER_ID = "Y2hlY2tyZWluLWxvY2FsIQ"  # any 16 bytes in base64
QUICK_JVM = ["-Xmx1g", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1"]
WAIT_SECONDS = 120
ONE_NODE = {
    "process.roles": "broker,controller",
    "node.id": "1",
    "controller.listener.names": "CONTROLLER",
    "offsets.topic.replication.factor": "1",
    "offsets.topic.num.partitions": "1",
    "transaction.state.log.replication.factor": "1",
    "transaction.state.log.num.partitions": "1",
    "transaction.state.log.min.isr": "1",
    "group.initial.rebalance.delay.ms": "0",
    "auto.create.topics.enable": "false",
    "log.cleaner.dedupe.buffer.size": str(16 << 20),
}


class BrokerError(Exception):
    """The broker could not be fetched or started."""


def jar_folder() -> Path:
    return CACHE / f"jars-{hashlib.sha256(POM.read_bytes()).hexdigest()[:12]}"


def missing_programs() -> list[str]:
    needed = ["java"] if jar_folder().exists() else ["java", "mvn"]
    return [program for program in needed if shutil.which(program) is None]


def fetch_jars() -> Path:
    """Fetch the jars unless they are cached. The folder appears only when it is complete."""
    if missing := missing_programs():
        raise BrokerError(f"a broker needs Java 17 and Maven; not found: {', '.join(missing)}")
    CACHE.mkdir(parents=True, exist_ok=True)
    with (CACHE / "fetch.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)  # tests run side by side
        if not jar_folder().exists():
            with tempfile.TemporaryDirectory(dir=CACHE) as scratch:
                goal = "org.apache.maven.plugins:maven-dependency-plugin:3.8.1:copy-dependencies"
                _run(["mvn", "--batch-mode", "--quiet", "--file", str(POM), goal, f"-DoutputDirectory={scratch}/jars"])
                Path(scratch, "jars").rename(jar_folder())
    return jar_folder()


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as server:
        return int(server.getsockname()[1])


def _run(command: list[str]) -> None:
    done = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    if done.returncode:
        raise BrokerError(f"{command[0]} failed:\n{done.stdout}")


class Broker:
    """A node whose data and log are in `folder`. Started again, it has the same address and topics."""

    def __init__(
        self,
        folder: Path,
        port: int | None = None,
        properties: Mapping[str, str] | None = None,
        scram_users: Sequence[str] = (),
    ) -> None:
        """A SCRAM user is written `SCRAM-SHA-512=[name=app,password=...]`. `properties` may use `{listeners}`."""
        self.folder = folder.resolve()
        self.address = f"127.0.0.1:{port or free_port()}"
        self.config = self.folder / "server.properties"
        self.log = self.folder / "broker.log"
        controller = f"127.0.0.1:{free_port()}"
        listeners = f"PLAINTEXT://{self.address},CONTROLLER://{controller}"
        self._format_options = [f"--add-scram={user}" for user in scram_users]
        self._properties = {
            **ONE_NODE,
            "controller.quorum.voters": f"1@{controller}",
            "listeners": listeners,
            "log.dirs": (self.folder / "data").as_posix(),
            **{name: value.replace("{listeners}", listeners) for name, value in (properties or {}).items()},
        }

    def start(self, detached: bool = False) -> None:
        """Return once the node takes requests."""
        java = ["java", *QUICK_JVM, "-cp", str(fetch_jars() / "*")]
        self.folder.mkdir(parents=True, exist_ok=True)
        self.config.write_text("".join(f"{name}={value}\n" for name, value in self._properties.items()))
        if not (self.folder / "data" / "meta.properties").exists():
            _run(
                [
                    *java,
                    "kafka.tools.StorageTool",
                    "format",
                    "-t",
                    CLUSTER_ID,
                    "-c",
                    str(self.config),
                    *self._format_options,
                ]
            )
        with self.log.open("wb") as log:
            self.process = subprocess.Popen(
                [*java, "kafka.Kafka", str(self.config)],
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=detached,
            )
        deadline = time.monotonic() + WAIT_SECONDS
        while b"Kafka Server started" not in self.log.read_bytes():
            if self.process.poll() is not None or time.monotonic() > deadline:
                self.kill()
                raise BrokerError(f"the broker did not start on {self.address} (is the port taken?); see {self.log}")
            time.sleep(0.1)

    def kill(self) -> None:
        self.process.kill()
        self.process.wait()

    def restart(self) -> None:
        self.kill()
        self.start()

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.kill()


def _running(broker: Broker) -> int | None:
    """Give the id of the process that `start` left running. A stale id may belong to another program by now."""
    pid_file = broker.folder / "pid"
    if not pid_file.exists():
        return None
    shown = subprocess.run(["ps", "-ww", "-o", "args=", "-p", pid_file.read_text()], capture_output=True, text=True)
    return int(pid_file.read_text()) if str(broker.config) in shown.stdout else None


def start(broker: Broker) -> str:
    if _running(broker):
        return "Kafka is running already."
    broker.start(detached=True)
    (broker.folder / "pid").write_text(str(broker.process.pid))
    return f"Kafka is listening on {broker.address}, with its data and log in {broker.folder}."


def stop(broker: Broker) -> str:
    if (pid := _running(broker)) is None:
        return "Kafka is not running."
    os.kill(pid, signal.SIGTERM)
    while _running(broker):
        time.sleep(0.2)
    return "Kafka has stopped."


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("action", choices=["start", "stop"])
    parser.add_argument("--port", type=int, default=9092)
    parser.add_argument("--folder", type=Path, default=CACHE / "node", help="where the data and the log go")
    arguments = parser.parse_args()
    action = start if arguments.action == "start" else stop
    try:
        print(action(Broker(arguments.folder, arguments.port)))
    except BrokerError as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()
