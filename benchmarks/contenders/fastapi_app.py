"""A peer's six-call job behind FastAPI and uvicorn: `python -m … MODULE FD`."""

import importlib
import socket
import sys
from typing import Any

import uvicorn
from fastapi import FastAPI
from pydantic import BaseModel


class Chat(BaseModel):
    model: str
    messages: list[dict[str, str]]


def main(module: str, fd: int) -> None:
    job = importlib.import_module(f"benchmarks.contenders.{module}").heavy()
    app = FastAPI()

    @app.post("/v1/chat/completions")
    async def complete(chat: Chat) -> dict[str, Any]:
        answer = await job(chat.messages[-1]["content"])
        return {"choices": [{"message": {"role": "assistant", "content": answer}}]}

    config = uvicorn.Config(app, access_log=False, log_level="error", timeout_keep_alive=90)
    uvicorn.Server(config).run([socket.socket(fileno=fd)])


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]))
