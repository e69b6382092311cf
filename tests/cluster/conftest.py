"""One cluster serves these tests: a head and two workers, none of which has a CPU to give."""

import json
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

from swarms_ray.testing import ModelServer
from tests.cluster.processes import Programs, family_of, private_machine, tell
from tests.support import free_port

SERVER_KEY = "server-key-of-the-nodes"


class Cluster:
    def __init__(self, host, environment, log):
        self.host, self._log = host, log
        self.home = Path(environment["HOME"])
        self.worker_home = self.home.with_name("worker-home")
        self.worker_home.mkdir()
        port = free_port()
        self.dashboard = f"http://127.0.0.1:{port}"
        started = self.order("start", port)
        self.address, self.head = started["address"], started["head"]
        self.environment = environment | {"RAY_ADDRESS": self.address, "RAY_AUTH_MODE": "token"}
        self.workers = []

    def order(self, *order):
        tell(self.host, json.dumps(order))
        answer = self.host.stdout.readline()
        assert answer, self._log.read_text()
        return json.loads(answer)

    def add_node(self, cpus=0, **variables):
        """A worker has none of the head's files but its token."""
        own = {"HOME": str(self.worker_home), "RAY_AUTH_TOKEN_PATH": f"{self.home}/.ray/auth_token"}
        self.workers.append(node := self.order("add", cpus, own | variables))
        return node

    def kill_node(self, node):
        self.order("kill", node)
        self.workers.remove(node)

    def remove_node(self, node):
        self.order("remove", node)
        self.workers.remove(node)

    def status(self):
        return self.order("runtime_status")

    def actors(self, prefix):
        return [actor for actor in self.status()["actors"] if actor["name"].startswith(prefix)]


@pytest.fixture(scope="package")
def node_server():
    """The model server that the nodes' own environment names."""
    with ModelServer() as server:
        yield server


@pytest.fixture(scope="package")
def shared_cluster(node_server):
    with private_machine() as environment:
        log = Path(environment["RAY_TMPDIR"], "host.log")
        of_nodes = {
            "OPENAI_BASE_URL": node_server.url,
            "OPENAI_API_KEY": "key-of-the-nodes",
            "SWARMS_RAY_API_KEY": SERVER_KEY,
            # Even with statistics off, Ray posts one report. This server answers it with a 404.
            "RAY_USAGE_STATS_REPORT_URL": f"{node_server.root_url}/usage",
        }
        with log.open("w") as errors:
            host = subprocess.Popen(
                [sys.executable, "-P", Path(__file__).with_name("host.py")],
                cwd=environment["HOME"],
                env=environment | of_nodes,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=errors,
                text=True,
            )
        try:
            yield Cluster(host, environment, log)
        finally:
            family = family_of(host.pid) if host.poll() is None else []
            with suppress(subprocess.TimeoutExpired):
                host.communicate(timeout=30)
            for process in family:
                with suppress(psutil.NoSuchProcess):
                    process.kill()


@pytest.fixture
def cluster(shared_cluster):
    while len(shared_cluster.workers) < 2:
        shared_cluster.add_node()
    return shared_cluster


@pytest.fixture
def programs(cluster, server, home):
    own = {"OPENAI_BASE_URL": server.url, "SWARMS_RAY_HOME": str(home)}
    with Programs(cluster.environment | own) as programs:
        yield programs
