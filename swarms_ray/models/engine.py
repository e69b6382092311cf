"""The service of an engine actor, which holds one `local/…` model."""

from contextlib import aclosing

import msgspec

from swarms_ray.errors import ModelError
from swarms_ray.messaging.link import Peer
from swarms_ray.messaging.port import Service
from swarms_ray.models.call import Completion, ModelCall
from swarms_ray.models.embedded import EmbeddedEngine
from swarms_ray.models.faults import refusal
from swarms_ray.models.streams import StreamedReply


class EngineService(Service):
    def __init__(self, folder: str) -> None:
        self._engine = EmbeddedEngine(folder)

    async def handle(self, call: ModelCall, peer: Peer) -> Completion:
        reply = StreamedReply(call.route, peer.notify if call.stream else lambda text: None)
        try:
            async with aclosing(self._engine.stream(msgspec.json.decode(call.body))) as chunks:
                async for chunk in chunks:
                    reply.add(chunk)
        except ModelError as error:
            raise refusal(call.route, error.status or 500, str(error)) from None
        return reply.finish()
