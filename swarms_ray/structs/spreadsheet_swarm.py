"""SpreadSheetSwarm: many agents at once, from a list or from the rows of a sheet."""

import json
import os
import threading
import time
from collections import Counter
from pathlib import Path
from typing import Annotated, Any, ClassVar, Unpack

from pydantic import BeforeValidator, Field

from swarms_ray.agents.settings import AsList, ModelAccess
from swarms_ray.caller.bindings import Bindings
from swarms_ray.caller.directing import DEFAULT_CONCURRENCY, RemoteRun
from swarms_ray.caller.listeners import TextCallback
from swarms_ray.caller.messages import checked_task, new_run_id
from swarms_ray.engine.delegated import DirectedPlan
from swarms_ray.engine.plan import Outcome, Task
from swarms_ray.errors import ConfigError
from swarms_ray.files import replacing, require_writable, workspace
from swarms_ray.models.images import Image
from swarms_ray.models.routing import ModelChoice
from swarms_ray.options import Count, Name, Seconds, Trimmed
from swarms_ray.settings import default_model
from swarms_ray.sheets.checking import Row, Sheet, read_sheet
from swarms_ray.sheets.estimate import Estimate, estimate
from swarms_ray.sheets.job import SheetJob
from swarms_ray.sheets.running import Assignment, SheetRun, model_of
from swarms_ray.sheets.writing import ResultsFile
from swarms_ray.structs.agent import Agent
from swarms_ray.structs.answer import timestamp
from swarms_ray.structs.run_options import RunOptions, read_run_options
from swarms_ray.structs.structure import Structure
from swarms_ray.usage import NO_USAGE, Usage

PathText = Annotated[
    str, BeforeValidator(lambda path: os.fspath(path) if isinstance(path, os.PathLike) else path)
]

_OWN_TASKS = "The task of each row."

# Runs of one swarm may end in different threads, and each must leave a whole result on it.
_state = threading.RLock()


class SpreadSheetSwarm(ModelAccess, Structure):
    """Runs `agents`, or else the rows of the sheet at `load_path`, `concurrency` at a time.

    `model_name` is for rows that name none. It, `timeout` and the keywords for reaching a model
    apply to rows, not to `agents`. `outputs` and `tasks_completed` are those of the latest run.
    """

    positional: ClassVar[tuple[str, ...]] = (
        *("name", "description", "agents", "autosave", "save_file_path", "max_loops"),
        *("workspace_dir", "load_path", "verbose"),
    )

    name: Name = "Spreadsheet-Swarm"
    description: str = "Runs many agents at once, and saves their results as a sheet."
    agents: Annotated[list[Any], AsList] = Field(default_factory=list, repr=False)
    autosave: bool = True
    save_file_path: PathText | None = None
    max_loops: Count = 1
    workspace_dir: Annotated[str, BeforeValidator(lambda chosen: str(workspace(chosen)))] = Field(
        default_factory=lambda: str(workspace())
    )
    load_path: PathText | None = None

    model_name: Trimmed = Field(default_factory=default_model)
    concurrency: Count = DEFAULT_CONCURRENCY
    timeout: Seconds | None = None
    encoding: str | None = None
    allow_docs: bool = True
    save_metadata: bool = True

    outputs: list[Any] = Field(default_factory=list, repr=False)
    tasks_completed: int = 0
    agent_tasks: dict[str, str] = Field(default_factory=dict, repr=False)

    _sheet: Sheet | None = None
    _row_settings: dict[str, Any] | None = None
    # The agents that were made from the sheet, each with its row.
    _loaded: dict[Agent, Row] | None = None
    _run_id: str | None = None
    _generated_path: str | None = None

    def __init__(self, /, *values: Any, **settings: Any) -> None:
        super().__init__(*values, **settings)
        self._require_members()

    def run(
        self, task: str | None = None, img: Image | None = None, **options: Unpack[RunOptions]
    ) -> dict[str, Any] | Any:
        """Give every agent this task, or else each its own, and return a summary with `outputs`."""
        return self.stream(task, img, **options).wait()

    __call__ = run

    async def arun(
        self, task: str | None = None, img: Image | None = None, **options: Unpack[RunOptions]
    ) -> dict[str, Any] | Any:
        return await self.stream(task, img, **options).wait_async()

    def run_from_config(self, **options: Unpack[RunOptions]) -> dict[str, Any] | Any:
        return self.run(None, None, **options)

    def stream(
        self, task: str | None = None, img: Image | None = None, **options: Unpack[RunOptions]
    ) -> SheetJob:
        text = _OWN_TASKS if task is None else task
        checked, bindings = read_run_options(text, img, options, self._speakers())
        if checked.session:
            raise ConfigError("Only an Agent has sessions. Give SpreadSheetSwarm messages=.")
        if self.verbose:
            bindings.log_events()
        if callback := options.get("streaming_callback"):
            bindings.listeners.append(TextCallback(callback))
        rows = self._assignments(bindings, needs_tasks=task is None)
        progress, at_once = SheetRun(rows, self.max_loops, bindings), self.concurrency

        async def direct(run: RemoteRun, task: Task) -> Outcome:
            await progress.direct(run, task, at_once)
            return Outcome(f"{progress.done} of {progress.total} rows were done.")

        def save(usage: Usage | None = None) -> dict[str, Any]:
            return self._conclude(job.run_id, progress, len(rows), usage or progress.usage, files)

        def present(outcome: Outcome, run_id: str) -> Any:
            # The run has ended, so a failure to save is not a stop that calls for another try.
            job.save = lambda: None
            summary = save(outcome.usage)
            return (
                self.present(progress.outcome(), run_id, bindings) if self.output_type else summary
            )

        job = SheetJob(
            self._plan(bindings, direct), checked, bindings, present, options.get("run_id")
        )
        files = self._checked_files(job.run_id, progress.total) if self.autosave else None
        job.progress, job.save = progress, save
        return job

    def to_plan(self, bindings: Bindings) -> DirectedPlan:
        """As a member of another structure, it gives its task to every agent and saves no files."""
        rows = self._assignments(bindings, needs_tasks=False)
        loops, at_once = self.max_loops, self.concurrency

        async def direct(run: RemoteRun, task: Task) -> Outcome:
            await (progress := SheetRun(rows, loops, bindings)).direct(run, task, at_once)
            return progress.outcome()

        return self._plan(bindings, direct)

    def check(self, task: str | None = None) -> Estimate:
        """Raise what `run(task)` would raise about the sheet, or else estimate its calls and cost.

        No model is called, Ray is not started, and nothing is written.
        """
        text, bindings = "" if task is None else checked_task(task), Bindings()
        rows = self._assignments(bindings, needs_tasks=task is None)
        plans = ((row.plan or bindings.plan_of(row.member), row.task or text) for row in rows)
        found = estimate(plans, self.max_loops)
        found.carried_columns = list(rows[-1].columns)
        found.source = self._sheet.source if self._sheet else None
        return found

    def reliability_check(self) -> None:
        """Raises ValueError if there are no agents, or if any of them could not run."""
        self._assignments(Bindings(), needs_tasks=False)

    def load_from_csv(self) -> None:
        """Add the sheet's rows to `agents` and `agent_tasks`, in place of those loaded before."""
        self._load(None, needs_tasks=True)

    def export_to_json(self) -> str:
        with _state:
            return _metadata(self._summary(self._latest_id(), self.outputs, len(self.agents)))

    def data_to_json_file(self) -> None:
        _write_text(self._metadata_path(self._latest_id()), self.export_to_json())

    def _track_output(self, agent_name: str, task: str, result: str) -> None:
        output = {"agent_name": agent_name, "task": task, "result": result}
        with _state:
            self.outputs.append({**output, "timestamp": timestamp(time.time())})
            self.__dict__["tasks_completed"] += 1

    def _save_to_csv(self) -> None:
        self._results_file(self._latest_id()).save(self._latest_id(), self.outputs)

    def _plan(self, bindings: Bindings, direct: Any) -> DirectedPlan:
        # The identity leaves the rows out. A row's own steps know whether it has changed.
        return DirectedPlan(
            name=self.name,
            label="SpreadSheetSwarm",
            identity="",
            director=bindings.add_director(direct),
            at_once=self.concurrency,
        )

    def _require_members(self) -> None:
        if not (self.agents or self.load_path):
            raise ConfigError("SpreadSheetSwarm needs agents, or a load_path to read them from.")

    def _assignments(self, bindings: Bindings, *, needs_tasks: bool) -> list[Assignment]:
        self._require_members()
        with _state:
            if self.load_path and (self._loaded or not self.agents):
                self._load(bindings, needs_tasks=needs_tasks)
            members, tasks, loaded = list(self.agents), dict(self.agent_tasks), self._loaded or {}
        rows, seen = [], Counter[str]()
        for member in members:
            row = loaded.get(member) if isinstance(member, Agent) else None
            plan = None if row and member.docs else bindings.plan_of(member)
            name = plan.name if plan else member.agent_name
            model = model_of(plan) if plan else bindings.routes_of(member)[0]
            if needs_tasks and not tasks.get(name):
                raise ConfigError(f"{name} has no task. Give one to run(), or in agent_tasks.")
            seen[name] += 1
            key = f"{name}#{seen[name]}"
            task = checked_task(tasks[name]) if needs_tasks else None
            rows.append(Assignment(key, name, member, plan, model, task, row.extras if row else {}))
        return rows

    def _load(self, bindings: Bindings | None, *, needs_tasks: bool) -> None:
        """Changes made to loaded agents hold until the sheet or this swarm's settings change.

        Models are checked only for a run, which has `bindings`.
        """
        if not self.load_path:
            raise ConfigError("SpreadSheetSwarm has no load_path to read agents from.")
        shared = {"model_name": self.model_name, "user_name": "user", "timeout": self.timeout}
        shared |= self.model_access()

        def check_setting(column: str, value: Any) -> None:
            if column == "docs":
                # An injected client stands in for the model, which is not in question here.
                Bindings(client=self).spec_of(Agent(docs=value))
            elif value.startswith("local/") and not self.allow_docs and value != self.model_name:
                raise ConfigError("must not name a local/ model, which reads this machine's files.")
            elif bindings:
                bindings.routes_of(self._agent(shared, {column: value}))

        sheet = read_sheet(
            Path(self.load_path).expanduser(),
            check_setting,
            needs_tasks=needs_tasks,
            allow_docs=self.allow_docs,
            encoding=self.encoding,
        )
        with _state:
            if (sheet, shared) == (self._sheet, self._row_settings) and self.agents:
                return
            before = self._loaded or {}
            for row in before.values():
                self.agent_tasks.pop(row.settings["agent_name"], None)
            loaded = {self._agent(shared, row.settings): row for row in sheet.rows}
            given = [
                each for each in self.agents if not (isinstance(each, Agent) and each in before)
            ]
            self.agents = [*given, *loaded]
            self.agent_tasks.update(
                (agent.agent_name, row.task) for agent, row in loaded.items() if row.task
            )
            self._sheet, self._row_settings, self._loaded = sheet, shared, loaded

    @staticmethod
    def _agent(shared: dict[str, Any], cells: dict[str, Any]) -> Agent:
        settings = shared | cells
        if settings["llm_api_key"] and not settings["llm_base_url"]:
            # A row must not be able to send this swarm's key to another provider.
            own = ModelChoice(shared["model_name"], None, settings["llm_api_key"])
            settings["llm_api_key"] = own.fallback(settings["model_name"]).api_key
        return Agent(**settings)

    def _checked_files(self, run_id: str, rows: int) -> tuple[ResultsFile, Path | None]:
        results = self._results_file(run_id)
        results.check(rows)
        if not self.save_metadata:
            return results, None
        require_writable(metadata := self._metadata_path(run_id))
        return results, metadata

    def _results_file(self, run_id: str) -> ResultsFile:
        with _state:
            if self.save_file_path in (None, self._generated_path):
                name = f"spreadsheet_swarm_run_id_{run_id}.csv"
                self.save_file_path = self._generated_path = str(Path(self.workspace_dir, name))
            return ResultsFile(self._not_the_input(Path(self.save_file_path or "")))

    def _metadata_path(self, run_id: str) -> Path:
        default = Path(self.workspace_dir, f"spreadsheet-swarm-{run_id}-metadata.json")
        return self._not_the_input(self.saved_state_path or default)

    def _not_the_input(self, path: Path) -> Path:
        path, sheet = path.expanduser().absolute(), Path(self.load_path or "").expanduser()
        if os.path.isfile(path) and sheet.is_file() and path.samefile(sheet):  # noqa: PTH113
            raise ConfigError(f"Cannot save to {path}: it is the sheet that is being read.")
        return path

    def _latest_id(self) -> str:
        self._run_id = self._run_id or new_run_id()
        return self._run_id

    def _summary(
        self, run_id: str, outputs: list[Any], agents: int, usage: Usage = NO_USAGE
    ) -> dict[str, Any]:
        return {
            "run_id": run_id,
            "name": self.name,
            "description": self.description,
            "tasks_completed": sum("error" not in output for output in outputs),
            "number_of_agents": agents,
            "outputs": outputs,
            "usage": usage.as_dict(),
        }

    def _conclude(
        self,
        run_id: str,
        progress: SheetRun,
        agents: int,
        usage: Usage,
        files: tuple[ResultsFile, Path | None] | None,
    ) -> dict[str, Any]:
        places = progress.outputs()
        summary = self._summary(
            run_id, [each for each in places if "result" in each], agents, usage
        )
        summary.update(start_time=timestamp(progress.started), end_time=timestamp(time.time()))
        with _state:
            self._run_id, self.outputs = run_id, summary["outputs"]
            self.tasks_completed = summary["tasks_completed"]
        if files:
            results, metadata = files
            if metadata:
                _write_text(metadata, _metadata(summary))
            results.save(run_id, places)
        return summary


def _metadata(summary: dict[str, Any]) -> str:
    keys = ("run_id", "name", "description", "tasks_completed", "number_of_agents", "outputs")
    return json.dumps({key: summary[key] for key in keys}, ensure_ascii=False, indent=4)


def _write_text(path: Path, text: str) -> None:
    with replacing(path) as draft:
        draft.write_text(text, encoding="utf-8")
