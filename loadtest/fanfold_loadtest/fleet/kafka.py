"""One Kafka broker. Its jars come from Maven Central, so it needs Maven and Java 17 or later."""

import fcntl
import shutil
import subprocess
from pathlib import Path

import platformdirs

from fanfold_loadtest.errors import CannotRun
from fanfold_loadtest.fleet.daemon import Daemon
from fanfold_loadtest.fleet.ports import reserve_ports

_VERSION = "4.1.1"
_POM = f"""<project>
  <modelVersion>4.0.0</modelVersion>
  <groupId>fanfold</groupId><artifactId>broker</artifactId><version>1</version>
  <dependencies>
    <dependency>
      <groupId>org.apache.kafka</groupId><artifactId>kafka_2.13</artifactId>
      <version>{_VERSION}</version>
    </dependency>
    <dependency>
      <groupId>org.slf4j</groupId><artifactId>slf4j-simple</artifactId><version>1.7.36</version>
    </dependency>
  </dependencies>
</project>
"""
_JAVA_OPTIONS = ("-Xmx512m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1")
_FETCH_SECONDS = 900
USERNAME, PASSWORD = "fanfold", "only-on-loopback"


class Kafka(Daemon):
    def __init__(self, folder: Path, tls: Path | None = None) -> None:
        """With `tls`, a folder that holds server.pem, `secure_address` takes TLS and a password."""
        port, controller, secure = reserve_ports(3)
        self.address, self.secure_address = f"127.0.0.1:{port}", f"127.0.0.1:{secure}"
        listeners = f"PLAINTEXT://{self.address}" + f",SASL_SSL://{self.secure_address}" * bool(tls)
        properties = {
            "process.roles": "broker,controller",
            "node.id": 1,
            "listeners": f"{listeners},CONTROLLER://127.0.0.1:{controller}",
            "advertised.listeners": listeners,
            "listener.security.protocol.map": (
                "PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT,SASL_SSL:SASL_SSL"
            ),
            "controller.listener.names": "CONTROLLER",
            "controller.quorum.voters": f"1@127.0.0.1:{controller}",
            "log.dirs": folder / "kafka",
            "auto.create.topics.enable": "false",
            "offsets.topic.replication.factor": 1,
            "offsets.topic.num.partitions": 1,
            "group.initial.rebalance.delay.ms": 0,
            "broker.heartbeat.interval.ms": 500,
            "broker.session.timeout.ms": 4_000,
        }
        if tls:
            login = f'required user_{USERNAME}="{PASSWORD}";'
            properties |= {
                "ssl.keystore.type": "PEM",
                "ssl.keystore.location": tls / "server.pem",
                "sasl.enabled.mechanisms": "PLAIN",
                "listener.name.sasl_ssl.plain.sasl.jaas.config": (
                    f"org.apache.kafka.common.security.plain.PlainLoginModule {login}"
                ),
            }
        path = folder / "kafka.properties"
        path.write_text("".join(f"{name}={value}\n" for name, value in properties.items()))
        java = [_on_path("java"), *_JAVA_OPTIONS, "-cp", f"{_jars()}/*"]
        _run([*java, "kafka.tools.StorageTool", "format", "-t", "A" * 21 + "w", "-c", str(path)])
        super().__init__([*java, "kafka.Kafka", path], folder / "kafka.log")

    def start(self) -> None:
        super().start()
        self.wait_for_line("Kafka Server started")


def _jars() -> Path:
    folder = platformdirs.user_cache_path("fanfold", ensure_exists=True) / f"kafka-{_VERSION}"
    folder.mkdir(exist_ok=True)
    with (folder / "fetched").open("a+") as mark:
        fcntl.flock(mark, fcntl.LOCK_EX)
        if not (folder / "fetched").read_text():
            (pom := folder / "pom.xml").write_text(_POM)
            goal = ["dependency:copy-dependencies", f"-DoutputDirectory={folder / 'jars'}"]
            _run([_on_path("mvn"), "--batch-mode", "--quiet", "--file", str(pom), *goal])
            mark.write("yes")
    return folder / "jars"


def _on_path(name: str) -> str:
    if not (path := shutil.which(name)):
        raise CannotRun(f"Kafka needs `{name}`: install Maven, and Java 17 or later")
    return path


def _run(command: list[str]) -> None:
    done = subprocess.run(command, capture_output=True, text=True, timeout=_FETCH_SECONDS)
    if done.returncode:
        raise CannotRun(f"cannot set Kafka up:\n{(done.stdout + done.stderr)[-2_000:]}")
