"""The job commands of docs/clusters.md, as they are written there."""

import csv
import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest

from swarms_ray.testing import Call, Failure, Reply
from tests.cluster.processes import Programs, ended
from tests.support import ROOT

DOCUMENTED = [
    line
    for line in (ROOT / "docs" / "clusters.md").read_text().splitlines()
    if line.startswith("ray job submit")
]


@pytest.fixture
def submit(cluster, node_server, tmp_path):
    """From a machine that has no keys in its environment, and one in a `.env` file."""
    node_server.reset()
    folder = shutil.copytree(ROOT / "examples" / "job", tmp_path / "job")
    (folder / ".env").write_text("OPENAI_API_KEY=must-stay-here\n")
    environment = cluster.environment | {"RAY_API_SERVER_ADDRESS": cluster.dashboard}
    del environment["RAY_ADDRESS"]

    def submit(words, code=0):
        (command,) = (line for line in DOCUMENTED if words in line)
        return ended(programs.start("bash", "-c", f"exec {command}", cwd=folder), code)[0]

    with Programs(environment) as programs:
        yield submit


def uploads(cluster):
    return list(cluster.home.parent.glob("ray/session_2*/runtime_resources/working_dir_files/*/"))


def test_a_script_uses_its_own_module_and_the_keys_of_the_nodes(cluster, submit, node_server):
    cluster.order("end_actors")
    node_server.script = [Reply(calls=[Call("units_in_stock", {"item": "bell"})]), "Yes, we can."]
    assert "Yes, we can." in submit("my_swarm.py")
    assert node_server.requests[1].last == "14"
    assert {request.api_key for request in node_server.requests} == {"key-of-the-nodes"}
    uploaded = {file.name for folder in uploads(cluster) for file in folder.iterdir()}
    assert "warehouse.py" in uploaded
    assert ".env" not in uploaded


def test_a_sheet_resumes_and_its_results_outlive_its_folder(cluster, submit, node_server):
    def answer(request):
        is_first_try = "French" in request.system and len(node_server.requests) <= 3
        return Failure(400) if is_first_try else f"Reply to: {request.last}"

    node_server.script = answer
    assert "1 row failed" in submit("sheet agents.csv", code=1)
    assert "3 rows done (2 of them earlier)" in submit("sheet agents.csv")
    assert len(node_server.requests) == 4

    cluster.order("end_actors")
    for folder in uploads(cluster):
        shutil.rmtree(folder, ignore_errors=True)
    with (cluster.home / "results" / "shop.csv").open(encoding="utf-8-sig") as file:
        rows = list(csv.DictReader(file))
    assert [row["Result"] for row in rows] == [f"Reply to: {row['Task']}" for row in rows]
    assert len(rows) == 3
    with ThreadPoolExecutor() as pool:
        shown, status = pool.map(submit, ["runs show", "status"])
    assert "Reply to: The bell fits every handlebar." in shown
    assert f"Ray at {cluster.address}" in status
