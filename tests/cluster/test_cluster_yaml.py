"""cluster.yaml, as far as it can be checked without a cloud."""

import re
import subprocess
import tomllib

import pytest
import yaml
from packaging.requirements import Requirement
from ray.autoscaler._private.util import prepare_config, validate_config

from tests.support import ROOT


@pytest.fixture
def config():
    """With Ray's defaults merged in, as the launcher would see it."""
    return prepare_config(yaml.safe_load((ROOT / "cluster.yaml").read_text()))


def commands_of(config):
    return [line for name, lines in config.items() if name.endswith("_commands") for line in lines]


def test_ray_accepts_it_and_it_can_shrink_to_the_head(config):
    validate_config(config)
    worker = config["available_node_types"]["worker"]
    assert (worker["min_workers"], worker["max_workers"]) == (0, config["max_workers"])


def test_it_opens_nothing_to_the_world(config):
    assert config["auth_mode"] == "token"
    for node_type in config["available_node_types"].values():
        assert node_type["node_config"]["SecurityGroupIds"]
    assert "--dashboard-host=127.0.0.1" in config["head_start_ray_commands"][0]
    assert not re.search(r"0\.0\.0\.0|ray stop|pkill|killall", " ".join(commands_of(config)))


def test_its_pins_are_versions_that_the_package_allows(config):
    pins = dict(re.findall(r"([\w-]+)==([\d.]+)", " ".join(commands_of(config))))
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    allowed = {each.name: each.specifier for each in map(Requirement, project["dependencies"])}
    for name in ("ray", "litellm"):
        assert pins[name] in allowed[name]


@pytest.mark.parametrize("node", ["head", "worker"])
def test_ray_is_started_with_the_keys_in_its_environment(config, node, tmp_path):
    (tmp_path / ".swarms-ray").mkdir()
    (tmp_path / ".swarms-ray" / "keys.env").write_text("OPENAI_API_KEY=from-the-file\n")
    (start,) = config[f"{node}_start_ray_commands"]
    stand_in = 'ray() { echo "$1"; printenv OPENAI_API_KEY; }; '
    shell = subprocess.run(
        ["bash", "-c", stand_in + start],
        env={"HOME": str(tmp_path), "PATH": "/usr/bin:/bin"},
        capture_output=True,
        text=True,
    )
    assert shell.stdout == "start\nfrom-the-file\n"
