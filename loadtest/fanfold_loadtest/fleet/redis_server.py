"""One Redis or Valkey process."""

import os
from pathlib import Path
from typing import Any

from redis import Redis

from fanfold_loadtest.fleet.daemon import Daemon
from fanfold_loadtest.fleet.ports import reserve_ports
from fanfold_server.infra.embedded.binaries import SERVERS, Bundle, fetched_programs

_ADVICE = "Only the tests against it need it."
BUILDS = {
    "redis8": (SERVERS, "redis"),
    "redis7": (Bundle("Redis 7.0", "redis70", ("redis-server 7.0.*",), _ADVICE), "redis"),
    "valkey": (Bundle("Valkey", "valkey9", ("valkey-server 9.*",), _ADVICE), "valkey"),
}


def program(kind: str) -> Path:
    """The `server` or the `cli` of the build that the variable REDIS names."""
    bundle, name = BUILDS[os.environ.get("REDIS") or "redis8"]
    return fetched_programs(bundle) / f"{name}-{kind}"


class RedisServer(Daemon):
    def __init__(
        self, folder: Path, *lines: str, tls: Path | None = None, password: str = ""
    ) -> None:
        """`lines` go in its config file. `tls` holds ca.pem, and server.pem with its key."""
        self.port, bus_port = reserve_ports(2)
        self._login: dict[str, Any] = {"password": password or None}
        is_sentinel = any(line.startswith("sentinel") for line in lines)
        config = ["bind 127.0.0.1", f"port {0 if tls else self.port}"]
        if not is_sentinel:
            config += ['save ""', f"dbfilename {self.port}.rdb", "repl-diskless-sync-delay 0"]
        if "cluster-enabled yes" in lines:
            self.bus_port = bus_port
            config += [f"cluster-port {bus_port}", f"cluster-config-file {self.port}.nodes"]
        if password:
            config += [f"requirepass {password}"] + [f"masterauth {password}"] * (not is_sentinel)
        if tls:
            self._login |= {"ssl": True, "ssl_ca_certs": str(tls / "ca.pem")}
            config += [f"tls-port {self.port}", "tls-auth-clients no"]
            config += [f"tls-{part}-file {tls / 'server.pem'}" for part in ("cert", "key")]
            config += [
                f"tls-ca-cert-file {tls / 'ca.pem'}",
                "tls-replication yes",
                "tls-cluster yes",
            ]
        (path := folder / f"{self.port}.conf").write_text("\n".join([*config, *lines, ""]))
        command = [program("server"), path, *["--sentinel"] * is_sentinel]
        super().__init__(command, folder / f"redis-{self.port}.log")

    @property
    def address(self) -> str:
        return f"127.0.0.1:{self.port}"

    def start(self) -> None:
        super().start()
        self.wait_for_line("eady to accept connections", "+monitor master")

    def call(self, *words: str | int | bytes) -> Any:
        with Redis("127.0.0.1", self.port, protocol=2, socket_timeout=30, **self._login) as client:
            return client.execute_command(*words)

    def replication(self) -> dict[str, Any]:
        state: dict[str, Any] = self.call("INFO", "replication")
        return state

    def is_in_step(self, primary: "RedisServer") -> bool:
        """Whether this replica has all that was written before the call."""
        written, state = primary.replication()["master_repl_offset"], self.replication()
        return state.get("master_link_status") == "up" and state["slave_repl_offset"] >= written

    def fall_behind(self, primary: "RedisServer") -> None:
        """This replica gets no more writes until it starts again."""
        self.call("CONFIG", "SET", "masterauth", "wrong")
        primary.call("CLIENT", "KILL", "TYPE", "replica")
