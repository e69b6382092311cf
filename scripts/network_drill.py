"""Runs a 1,000-row sheet on three Ray nodes in network namespaces, with delay and two partitions.

    sudo apt-get install iproute2 nftables vde-switch vde-wirefilter
    sudo "$(which python)" scripts/network_drill.py

Each node has its own network, home and temp folders. The drill runs inside namespaces of its own,
so its packets have no way out, and all its processes end with it. It takes a few minutes.
"""

import csv
import io
import json
import os
import shutil
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from swarms_ray.testing import ModelServer, Reply

ROWS = 1000
DELAY_MS, JITTER_MS = 20, 5
SHORT_CUT_SECONDS = 5
LONGEST_WAIT_SECONDS = 400

SUBNET = "10.77.0"
MODEL_HOST, RAY_ADDRESS = f"{SUBNET}.254", f"{SUBNET}.1:6379"
HOME = "/run/node"
ISOLATED = ["unshare", "--net", "--mount", "--pid", "--fork", "--kill-child", "--mount-proc"]
TOOLS = ("unshare", "nsenter", "ip", "nft", "vde_switch", "wirefilter")


def shell(script: str) -> None:
    subprocess.run(["sh", "-ec", script], check=True, stdin=subprocess.DEVNULL)


class Node:
    """Its link goes through a filter that delays both directions."""

    def __init__(self, number: int, environment: dict[str, str]) -> None:
        self.address = f"{SUBNET}.{number}"
        self._environment = environment
        private = f"mount -t tmpfs none {HOME}; mount -t tmpfs none /dev/shm; echo; sleep infinity"
        self._holder = subprocess.Popen(
            ["unshare", "--net", "--mount", "sh", "-ec", private], stdout=subprocess.PIPE
        )
        assert self._holder.stdout and self._holder.stdout.readline()
        shell(f"""
            ip link add veth{number} type veth peer name eth0 netns {self._holder.pid}
            ip link add near{number} up type bridge
            ip tuntap add a{number} mode tap
            ip tuntap add b{number} mode tap
            ip link set veth{number} master near{number} up
            ip link set a{number} master near{number} up
            ip link set b{number} master network up
            exec >/run/wire{number}.log 2>&1
            vde_switch --daemon --hub --tap a{number} --sock /run/wire{number}
            setsid -f sh -c 'sleep infinity |
                wirefilter -v /run/wire{number}:tap://b{number} -d {DELAY_MS}+{JITTER_MS}'
        """)
        # With that file, Ray asks no metadata address which cloud it is on.
        self.run(f"""
            ip link set lo up
            ip address add {self.address}/24 dev eth0
            ip link set eth0 up
            echo 'provider: {{type: local}}' >ray_bootstrap_config.yaml
        """)

    def start(self, script: str) -> subprocess.Popen[str]:
        enter = ["nsenter", f"--target={self._holder.pid}", "--net", "--mount"]
        return subprocess.Popen(
            [*enter, "sh", "-ec", f"cd {HOME}\n{script}"],
            env=self._environment,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )

    def run(self, script: str, given: str = "") -> str:
        output, _ = (program := self.start(script)).communicate(given, LONGEST_WAIT_SECONDS)
        if program.returncode:
            sys.exit(f"On {self.address}, this failed: {script.strip()}\n{output}")
        return output

    def start_ray(self, role: str) -> None:
        self.run(f"""
            ray start {role} --node-ip-address={self.address} --num-cpus=0 --disable-usage-stats \
                --resources='{{"TPU": 0}}' --object-store-memory=150000000 >ray.log 2>&1 ||
                {{ cat ray.log; exit 1; }}
        """)

    @contextmanager
    def cut_off(self) -> Iterator[None]:
        """From the other nodes. It still reaches the model, so it could go on spending."""
        rules = f"""table ip cut {{
            chain in {{ type filter hook input priority 0; iif eth0 ip saddr != {MODEL_HOST} drop; }}
            chain out {{ type filter hook output priority 0; oif eth0 ip daddr != {MODEL_HOST} drop; }}
        }}"""
        self.run("nft -f -", rules)
        try:
            yield
        finally:
            self.run("nft delete table ip cut")


def build_network(server: ModelServer) -> list[Node]:
    """The model server listens on loopback, so its port is forwarded from the bridge."""
    shell(f"""
        mount -t tmpfs none /run
        mkdir {HOME}
        ip link set lo up
        # Or each node's own bridge would answer for the model's address, ahead of the delay.
        echo 1 >/proc/sys/net/ipv4/conf/all/arp_ignore
        ip link add network up address 02:00:00:00:00:01 type bridge
        ip address add {MODEL_HOST}/24 dev network
        echo 1 >/proc/sys/net/ipv4/conf/network/route_localnet
        filtering=/proc/sys/net/bridge/bridge-nf-call-iptables
        test ! -e $filtering || echo 0 >$filtering
        nft 'add table ip model
            add chain ip model in {{ type nat hook prerouting priority -100; }}
            add rule ip model in ip daddr {MODEL_HOST} tcp dport 8000 \
                dnat to {server.root_url.removeprefix("http://")}'
    """)
    environment = {
        "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}",
        "HOME": HOME,
        "RAY_TMPDIR": HOME,
        "RAY_AUTH_MODE": "token",
        "RAY_AUTH_TOKEN": os.urandom(32).hex(),
        "RAY_ADDRESS": RAY_ADDRESS,
        "RAY_USAGE_STATS_REPORT_URL": f"http://{MODEL_HOST}:8000/usage",
        "OPENAI_BASE_URL": f"http://{MODEL_HOST}:8000/v1",
    }
    return [Node(number, environment) for number in (1, 2, 3)]


def round_trip_ms(origin: Node, to: str) -> float:
    """The median time to open a connection."""
    host, port = to.split(":")
    code = f"""
import socket, statistics, timeit
opening = lambda: socket.create_connection(({host!r}, {port}), 10).close()
print(1000 * statistics.median(timeit.repeat(opening, number=1, repeat=9)))
"""
    return float(origin.run("python -", code))


def drill(server: ModelServer) -> dict[str, bool]:
    head, *workers = build_network(server)
    print(f"A round trip to the model takes {round_trip_ms(head, f'{MODEL_HOST}:8000'):.0f} ms.")
    head.start_ray("--head --port=6379 --include-dashboard=false")
    for worker in workers:
        worker.start_ray(f"--address={RAY_ADDRESS}")
    print(f"A round trip between nodes takes {round_trip_ms(workers[0], RAY_ADDRESS):.0f} ms.")

    def status() -> Any:
        return json.loads(head.run("swarms-ray status --json"))

    def wait_for_calls(count: int) -> None:
        server.wait_for(lambda: len(server.requests) >= count, LONGEST_WAIT_SECONDS)

    rows = "".join(f"agent {row},Be brief.,task {row}\n" for row in range(ROWS))
    head.run("cat >agents.csv", f"agent_name,system_prompt,task\n{rows}")
    started = time.monotonic()
    sheet = head.start(
        "swarms-ray sheet agents.csv -q --run-id drill --out out.csv --concurrency 32"
    )
    wait_for_calls(ROWS // 10)
    actors = {node["address"]: node["actors"] for node in status()["nodes"]}
    print(f"Actors on each node: {actors}")
    briefly_cut, lost = sorted(workers, key=lambda worker: actors[worker.address])

    with briefly_cut.cut_off():
        print(f"{briefly_cut.address} is cut off for {SHORT_CUT_SECONDS} s.")
        time.sleep(SHORT_CUT_SECONDS)
    wait_for_calls(ROWS * 7 // 10)
    before_the_loss = [request.last for request in server.requests]

    with lost.cut_off():
        print(f"{lost.address} is cut off for good, after {len(before_the_loss)} calls.")
        cut_at = time.monotonic()
        steps = json.loads(head.run("swarms-ray runs show drill --json"))["steps"]
        sheet.communicate(timeout=LONGEST_WAIT_SECONDS)
        ended = time.monotonic()
    print(f"The sheet took {ended - started:.0f} s, {ended - cut_at:.0f} s of them after that.")

    calls = Counter(request.last for request in server.requests)
    repeated = {f"done {task}" for task, count in calls.items() if count > 1}
    finished = {step["output"]["message"]["content"] for step in steps}
    print(f"{len(server.requests)} calls were made for {ROWS} rows.")
    results = csv.DictReader(io.StringIO(head.run("cat out.csv")))
    afterwards = head.run("swarms-ray heavy -q 'Are you there?'")
    return {
        "every node had actors": all(actors.values()),
        "the sheet succeeded": sheet.returncode == 0,
        "every row has its own answer": [row["Result"] for row in results]
        == [f"done task {row}" for row in range(ROWS)],
        "the short cut repeated no call": len(before_the_loss) == len(set(before_the_loss)),
        "the loss repeated calls in flight, and no finished one": bool(repeated)
        and not repeated & finished,
        "a run after the network healed was answered": afterwards.startswith("done"),
        "Ray gave up the lost node alone": {node["address"] for node in status()["nodes"]}
        == {head.address, briefly_cut.address},
    }


def main() -> None:
    if missing := [tool for tool in TOOLS if not shutil.which(tool)]:
        sys.exit(f"The drill needs {', '.join(missing)}. See the top of this file.")
    if os.geteuid():
        sys.exit("The drill makes namespaces, so it must run as root.")
    if sys.argv[1:] != ["isolated"]:
        os.execvp("unshare", [*ISOLATED, sys.executable, "-u", __file__, "isolated"])
    with ModelServer(
        lambda request: None if request.schema else Reply(f"done {request.last[:40]}", delay=1)
    ) as server:
        checks = drill(server)
    for claim, holds in checks.items():
        print("ok    " if holds else "FAILED", claim)
    sys.exit(not all(checks.values()))


if __name__ == "__main__":
    main()
