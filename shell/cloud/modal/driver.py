"""Drives Modal's own client for the gateway.

Each line of standard input is a JSON request, served on a thread of its own.
Each line of standard output is a piece of a process's output, or the end of a
request. The driver exits when its input ends.
"""

from __future__ import annotations

import base64
import importlib
import json
import os
import sys
import threading
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import Any

APP = "gateway"
LONGEST_LIFE = 24 * 60 * 60

# The HTTP status that each of the client's errors stands for.
STATUS = {
    "InvalidError": 400,
    "AuthError": 401,
    "PermissionDeniedError": 403,
    "NotFoundError": 404,
    "ResourceExhaustedError": 429,
}


@dataclass
class Request:
    id: int
    op: str
    name: str
    argv: list[str] = field(default_factory=list)
    input: str = ""
    env: dict[str, str] = field(default_factory=dict)
    image: str = ""
    cpu: float = 0
    memory: int = 0
    gpu: str | None = None
    network: str = ""
    domains: list[str] = field(default_factory=list)
    ranges: list[str] = field(default_factory=list)
    tags: dict[str, str] = field(default_factory=dict)


class Driver:
    def __init__(self, modal: Any) -> None:
        self.modal = modal
        self.sandbox: Any = None

    def create(self, r: Request) -> None:
        fence = {"outbound_policy": self.allowlist(r)} if r.network == "allowlist" else {}
        self.sandbox = self.modal.Sandbox.create(
            *r.argv,
            app=self.modal.App.lookup(APP, create_if_missing=True),
            name=r.name,
            tags=r.tags,
            image=self.modal.Image.from_registry(r.image).entrypoint([]),
            timeout=LONGEST_LIFE,
            cpu=(r.cpu, r.cpu),
            memory=(r.memory, r.memory),
            gpu=r.gpu,
            block_network=r.network == "off",
            **fence,
        )

    def allowlist(self, r: Request) -> Any:
        if not hasattr(self.modal, "OutboundRoute"):
            raise self.modal.exception.InvalidError(
                "an allowlist needs Modal's client 1.7 or later; run `python3 -m pip install -U modal`"
            )
        route = self.modal.OutboundRoute
        routes = [route.tls(domains=r.domains)] if r.domains else []
        if r.ranges:
            routes.append(route.ip(cidrs=r.ranges))
        return self.modal.OutboundPolicy(routes=[*routes, route.any().block()])

    def renew(self, r: Request) -> None:
        if self.sandbox.poll() is not None:
            raise self.modal.exception.NotFoundError("the sandbox has ended")
        self.sandbox.exec(*r.argv).wait()

    def exec(self, r: Request) -> None:
        process = self.sandbox.exec(*r.argv, env=r.env, text=False)
        try:
            if r.input:
                process.stdin.write(r.input.encode())
                process.stdin.drain()
            with ThreadPoolExecutor(1) as pool:
                errors = pool.submit(forward, r, "stderr", process.stderr)
                forward(r, "stdout", process.stdout)
                errors.result()
        except Exception as error:
            # No status may suggest that the process did not start.
            raise RuntimeError(str(error)) from error

    def destroy(self, r: Request) -> None:
        self.modal.Sandbox.from_name(APP, r.name).terminate()

    def serve(self, r: Request) -> None:
        try:
            getattr(self, r.op)(r)
        except Exception as error:
            kinds = (kind.__name__ for kind in type(error).__mro__)
            status = next((STATUS[kind] for kind in kinds if kind in STATUS), 0)
            send(id=r.id, done=True, error=str(error) or repr(error), status=status)
        else:
            send(id=r.id, done=True)


replies = sys.stdout
sending = threading.Lock()


def send(**reply: object) -> None:
    with sending:
        print(json.dumps(reply), file=replies, flush=True)


def forward(r: Request, stream: str, chunks: Iterable[bytes]) -> None:
    for chunk in chunks:
        send(id=r.id, **{stream: base64.b64encode(chunk).decode()})


def main() -> None:
    sys.stdout = sys.stderr  # whatever the client prints is not a reply
    try:
        driver = Driver(importlib.import_module("modal"))
    except ImportError as error:
        sys.exit(f"{error}; install Modal's client with `python3 -m pip install -U modal`")
    send(id=0, done=True)
    for line in sys.stdin:
        request = Request(**json.loads(line))
        threading.Thread(target=driver.serve, args=(request,), daemon=True).start()
    os._exit(0)  # without waiting for the client's threads


if __name__ == "__main__":
    main()
