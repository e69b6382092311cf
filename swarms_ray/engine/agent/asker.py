"""Gets one usable reply from a model: the retry layer, time limits and typed output."""

import asyncio
import time
from typing import Any

from swarms_ray import events
from swarms_ray.engine.agent.deadline import off_the_clock
from swarms_ray.engine.agent.history import History
from swarms_ray.engine.agent.prompt import Prompt
from swarms_ray.engine.protocol import Converse, Listening, SaveStep, ValidateOutput
from swarms_ray.engine.spec import AgentSpec, LocalOutputSpec
from swarms_ray.errors import (
    ContextOverflow,
    EmptyReply,
    InvalidOutput,
    ModelError,
    ModelTimeout,
    PeerLost,
)
from swarms_ray.journal.records import Step, StepStatus
from swarms_ray.messaging.link import Peer
from swarms_ray.models.call import Completion, ModelCall
from swarms_ray.models.direct import DirectTransport
from swarms_ray.models.json_text import json_candidates
from swarms_ray.models.remote import RemoteTransport
from swarms_ray.models.retry import MOST_ACTOR_LOSSES, wait_before_retry

_OUTPUT_REPAIRS = 2
_REPAIR = "That reply cannot be used: {problem}\nReply again with the corrected JSON alone."


class Asker:
    """Serves one leg of a conversation. `spec` is the agent as it is at present."""

    def __init__(
        self,
        request: Converse,
        coordinator: Peer,
        deadline: asyncio.Timeout,
        direct: DirectTransport,
        remote: RemoteTransport,
    ) -> None:
        self.spec: AgentSpec = request.spec
        self._request = request
        self._coordinator = coordinator
        self._deadline = deadline
        self._direct = direct
        self._remote = remote
        self._has_streamed = False

    def emit(self, kind: type[events.BaseEvent], **fields: Any) -> None:
        if self._request.listening:
            request, spec = self._request, self.spec
            fields.update(agent=spec.name, agent_ref=spec.ref)
            self._coordinator.notify(kind(run_id=request.run_id, step=request.scope, **fields))

    @property
    def streams(self) -> bool:
        """Text that a guardrail has yet to pass is not shown."""
        return self._request.listening == Listening.TOKENS and not self.spec.guards_output

    async def ask(
        self, key: str, input_hash: str, history: History, tool_choice: bytes | None
    ) -> Step:
        """The finished step, unsaved. Unusable replies are saved on the way, as they cost money."""

        def step(status: StepStatus, reply: Completion) -> Step:
            output = {
                "message": reply.message,
                "cut_off": reply.cut_off,
                "model": self.spec.route.model,
            }
            if reply.text != (reply.message["content"] or ""):
                output["text"] = reply.text
            where = self._request.scope, key
            times = started, time.time()
            return Step(
                *where, "model", status, self.spec.name, input_hash, output, *times, reply.usage
            )

        self._has_streamed = False
        self.emit(events.ModelStarted, model=self.spec.route.model)
        prompt = Prompt(self.spec, history, tool_choice)
        retries = repairs = 0
        while True:
            started = time.time()
            try:
                reply = await self._send(prompt)
                problem = await self._problem_with(reply)
                if problem is None:
                    return step("done", reply)
                await self._coordinator.call(SaveStep(step("rejected", reply)))
                raise problem
            except ModelError as error:
                wait = wait_before_retry(error, retries, self.spec.retries)
                if wait is not None:
                    retries += 1
                elif isinstance(error, _Repairable) and repairs < _OUTPUT_REPAIRS:
                    repairs += 1
                    history = history.copy()
                    repair = {"role": "user", "content": _REPAIR.format(problem=error.problem)}
                    history.extend([reply.message, repair])
                    prompt = Prompt(self.spec, history, tool_choice)
                elif isinstance(error, _Repairable):
                    raise InvalidOutput(str(error)) from None
                elif not (isinstance(error, ContextOverflow) and prompt.shrink()):
                    raise
                self._withdraw_text()
                self.emit(events.Retry, error=str(error), wait_seconds=wait or 0.0)
            await asyncio.sleep(wait or 0)

    async def _send(self, prompt: Prompt) -> Completion:
        """One request. An actor that dies under it is replaced, and costs no retry."""
        route, timeout = self.spec.route, self.spec.request_timeout
        call = ModelCall(route, prompt.body(route, self.streams), self.streams, timeout)
        if route.transport == "client":
            return await self._coordinator.call(call, on_note=self._on_text)
        losses = 0
        while True:
            try:
                if route.transport != "direct" and not self._remote.is_ready(route):
                    await off_the_clock(self._deadline, self._remote.wait_until_ready(route))
                transport = self._direct if route.transport == "direct" else self._remote
                async with asyncio.timeout(timeout):
                    return await transport.complete(call, self._on_text)
            except TimeoutError:
                raise ModelTimeout(f"{route.model} did not answer in {timeout:g} s.") from None
            except PeerLost:
                if (losses := losses + 1) > MOST_ACTOR_LOSSES:
                    raise
                self._withdraw_text()

    async def _problem_with(self, reply: Completion) -> ModelError | None:
        """Also narrows typed output to the JSON within it."""
        spec = self.spec
        if reply.message["tool_calls"]:
            return None
        cut_off = f"{spec.name}'s reply was cut off by the token limit (max_tokens) or a filter"
        if not reply.text.strip():
            if reply.cut_off:
                return InvalidOutput(f"{cut_off} before any text.")
            return EmptyReply(f"{spec.route.model} replied with no text and no tool call.")
        if spec.output is None:
            return None
        problem = None
        for candidate in json_candidates(reply.text):
            if isinstance(spec.output, LocalOutputSpec):
                fault = spec.output.check(candidate)
            else:
                fault = await self._coordinator.call(ValidateOutput(spec.ref, candidate))
            if fault is None:
                reply.text = candidate
                return None
            problem = problem or fault
        if reply.cut_off:
            return InvalidOutput(f"{cut_off} before its JSON was complete.")
        return _Repairable(spec.name, problem or "it holds no valid JSON.")

    def _on_text(self, text: str) -> None:
        self._has_streamed = True
        self.emit(events.Text, text=text)

    def _withdraw_text(self) -> None:
        if self._has_streamed:
            self._has_streamed = False
            self.emit(events.Reset)


class _Repairable(InvalidOutput):
    """Typed output that the model may get right once it is told what was wrong."""

    def __init__(self, agent: str, problem: str) -> None:
        super().__init__(f"{agent} did not give the output that was asked for: {problem}")
        self.problem = problem
