"""Child programs that have a Ray of their own, apart from the suite's."""

import os
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from textwrap import dedent

import psutil


@contextmanager
def private_machine():
    """Yields the variables that give Ray an empty home and temp folder, and keep it on loopback."""
    # Ray's socket paths must be short, which pytest's folders are not.
    with TemporaryDirectory(prefix="sr", dir="/tmp", ignore_cleanup_errors=True) as folder:
        home = Path(folder, "home")
        home.mkdir()
        # With this file, Ray's dashboard asks no metadata address which cloud it is on.
        (home / "ray_bootstrap_config.yaml").write_text("provider: {type: local}\n")
        inherited = {
            name: value
            for name, value in os.environ.items()
            if not name.startswith(("RAY_", "SWARMS_RAY_", "OPENAI_"))
        }
        yield inherited | {
            "HOME": str(home),
            "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
            "RAY_TMPDIR": folder,
            "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
            "RAY_USAGE_STATS_ENABLED": "0",
        }


class Programs(ExitStack):
    """Starts programs with one environment, and ends those that are left."""

    def __init__(self, environment):
        super().__init__()
        self.environment = environment

    def start(self, *command, cwd=None, **variables):
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        program = subprocess.Popen(
            [*map(str, command)], cwd=cwd, env=self.environment | variables, text=True, **pipes
        )
        self.enter_context(program)
        self.callback(program.kill)
        return program

    def python(self, code, *arguments, **options):
        return self.start(sys.executable, "-c", dedent(code), *arguments, **options)

    def command(self, *arguments, **options):
        return self.start("swarms-ray", *arguments, **options)


def ended(program, code=0):
    """Its output and its errors, once it has exited with this code."""
    output, errors = program.communicate(timeout=120)
    assert program.returncode == code, output + errors
    return output, errors


def output_of(program):
    return ended(program)[0]


def next_line(program):
    line = program.stdout.readline()
    assert line, program.stderr.read()
    return line.strip()


def tell(program, line=""):
    print(line, file=program.stdin, flush=True)


def eventually(condition, *programs, seconds=90):
    """The condition's first true value. The programs must not end before."""
    give_up_at = time.monotonic() + seconds
    while not (value := condition()):
        for program in programs:
            assert program.poll() is None, program.communicate()
        assert time.monotonic() < give_up_at, "The condition never came true."
        time.sleep(0.05)
    return value


def family_of(pid):
    process = psutil.Process(pid)
    return [process, *process.children(recursive=True)]


def listening_hosts(processes):
    hosts = set()
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            sockets = process.net_connections()
            hosts |= {each.laddr.ip for each in sockets if each.status == psutil.CONN_LISTEN}
    return {host.removeprefix("::ffff:") for host in hosts}
