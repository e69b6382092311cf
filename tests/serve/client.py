"""A client of the runs API, as a user would write one."""

import json
import time

import httpx

KEY = "the-key-of-the-tests"
SHOP_KEY = "the-shop's-own-secret"


def eventually(check, seconds=60):
    deadline = time.monotonic() + seconds
    while not (found := check()):
        assert time.monotonic() < deadline, "It never happened."
        time.sleep(0.05)
    return found


def user(text):
    return [{"role": "user", "content": text}]


class Client(httpx.Client):
    def __init__(self, url, key=KEY):
        super().__init__(base_url=url, headers={"Authorization": f"Bearer {key}"}, timeout=90)
        self.url = url

    def start(self, swarm, task="Do it.", headers=None, **more):
        response = self.post(
            "/v1/runs", json={"swarm": swarm, "task": task, **more}, headers=headers
        )
        assert response.status_code == (202 if more.get("background") else 200), response.text
        return response.json()

    def run(self, run_id):
        return self.get(f"/v1/runs/{run_id}").json()

    def latest(self):
        return self.get("/v1/runs").json()["data"][0]

    def when(self, run_id, status):
        def reached():
            run = self.get(f"/v1/runs/{run_id}")
            return run.is_success and run.json()["status"] == status and run.json()

        return eventually(reached)

    def follow(self, run_id, after=None):
        """Yields `(id, event)`, and last `("end", run)`."""
        headers = {} if after is None else {"Last-Event-ID": str(after)}
        with self.stream("GET", f"/v1/runs/{run_id}/events", headers=headers) as response:
            for line in response.iter_lines():
                field, _, value = line.partition(": ")
                if field in ("id", "event"):
                    name = value
                elif field == "data":
                    yield name, json.loads(value)
