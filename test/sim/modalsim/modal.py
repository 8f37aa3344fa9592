"""The part of Modal's client that the gateway uses, backed by the stand-in server."""

from __future__ import annotations

import asyncio
import base64
import json
import os
import queue
import threading
import urllib.error
import urllib.request
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import IO

# The real client runs an event loop, so its confinement must allow one.
asyncio.run(asyncio.sleep(0))


class exception:
    class Error(Exception): ...

    class AuthError(Error): ...

    class InvalidError(Error): ...

    class NotFoundError(Error): ...

    class ResourceExhaustedError(Error): ...

    class ServiceError(Error): ...

    class ConnectionError(Error): ...


_ERRORS: dict[int, type[Exception]] = {
    401: exception.AuthError,
    404: exception.NotFoundError,
    429: exception.ResourceExhaustedError,
}


def _call(path: str, **body: object) -> IO[bytes]:
    request = urllib.request.Request(
        os.environ["MODAL_SERVER_URL"] + path,
        json.dumps(body).encode(),
        {"X-Modal-Token-Secret": os.environ["MODAL_TOKEN_SECRET"]},
    )
    try:
        answer: IO[bytes] = urllib.request.urlopen(request)
    except urllib.error.HTTPError as error:
        raise _ERRORS.get(error.code, exception.ServiceError)(json.load(error)["message"]) from None
    except OSError as error:
        raise exception.ConnectionError(str(error)) from None
    return answer


def _check_args(args: Sequence[str]) -> None:
    if sum(map(len, args)) > 2**16:
        raise exception.InvalidError("the arguments are too long")


class App:
    @staticmethod
    def lookup(name: str, *, create_if_missing: bool = False) -> App:
        if not create_if_missing:
            raise exception.NotFoundError(f"no app {name}")
        return App()


@dataclass
class Image:
    tag: str

    @staticmethod
    def from_registry(tag: str) -> Image:
        return Image(tag)

    def entrypoint(self, entrypoint_commands: list[str]) -> Image:
        return self


@dataclass
class OutboundRoute:
    kind: str
    values: Sequence[str] = ()

    @staticmethod
    def tls(*, domains: Sequence[str]) -> OutboundRoute:
        return OutboundRoute("domains", domains)

    @staticmethod
    def ip(*, cidrs: Sequence[str]) -> OutboundRoute:
        return OutboundRoute("cidrs", cidrs)

    @staticmethod
    def any() -> OutboundRoute:
        return OutboundRoute("allow")

    def block(self) -> OutboundRoute:
        return OutboundRoute("block")


class OutboundPolicy:
    def __init__(self, *, routes: Sequence[OutboundRoute]) -> None:
        if not routes or routes[-1].kind not in ("allow", "block"):
            raise exception.InvalidError("the last route must be OutboundRoute.any()")
        self.routes = [{route.kind: route.values} for route in routes]


class StreamWriter:
    def __init__(self) -> None:
        self._buffer = self.sent = b""

    def write(self, data: bytes) -> None:
        self._buffer += data

    def drain(self) -> None:
        self.sent, self._buffer = self.sent + self._buffer, b""


class ContainerProcess:
    """Starts when its output or its end is first asked for, with the input sent by then."""

    def __init__(self, start: Callable[[str], IO[bytes]], text: bool) -> None:
        self._code: int | None = None
        self._text = text
        self._pieces: dict[str, queue.Queue[bytes | None]] = {"stdout": queue.Queue(), "stderr": queue.Queue()}
        self.stdin, self.stdout, self.stderr = StreamWriter(), self._stream("stdout"), self._stream("stderr")
        self._wanted = threading.Event()
        self._reader = threading.Thread(target=self._read, args=(start,), daemon=True)
        self._reader.start()

    def _read(self, start: Callable[[str], IO[bytes]]) -> None:
        self._wanted.wait()
        try:
            for line in start(self.stdin.sent.decode()):
                ((key, value),) = json.loads(line).items()
                if key == "code":
                    self._code = value
                else:
                    self._pieces[key].put(base64.b64decode(value))
        finally:
            for pieces in self._pieces.values():
                pieces.put(None)

    def _stream(self, name: str) -> Iterator[bytes | str]:
        self._wanted.set()
        for piece in iter(self._pieces[name].get, None):
            yield piece.decode() if self._text else piece
        self.wait()

    def wait(self) -> int:
        self._wanted.set()
        self._reader.join()
        if self._code is None:
            raise exception.NotFoundError("the container has gone")
        return self._code


@dataclass
class Sandbox:
    _name: str

    @staticmethod
    def create(
        *args: str,
        app: App,
        name: str,
        image: Image,
        tags: dict[str, str] | None = None,
        timeout: int = 300,
        gpu: str | None = None,
        cpu: float | tuple[float, float] | None = None,
        memory: int | tuple[int, int] | None = None,
        block_network: bool = False,
        outbound_policy: OutboundPolicy | None = None,
    ) -> Sandbox:
        _check_args(args)
        if block_network and outbound_policy:
            raise exception.InvalidError("a policy cannot be used with block_network")
        _call(
            f"/create/{name}",
            args=args,
            image=image.tag,
            tags=tags,
            timeout=timeout,
            gpu=gpu,
            cpu=cpu,
            memory=memory,
            block_network=block_network,
            routes=outbound_policy.routes if outbound_policy else None,
        ).close()
        return Sandbox(name)

    @staticmethod
    def from_name(app_name: str, name: str) -> Sandbox:
        _call(f"/find/{name}").close()
        return Sandbox(name)

    def poll(self) -> int | None:
        try:
            _call(f"/find/{self._name}").close()
        except exception.NotFoundError:
            return 137
        return None

    def terminate(self, *, wait: bool = False) -> None:
        _call(f"/terminate/{self._name}").close()

    def exec(self, *args: str, env: dict[str, str] | None = None, text: bool = True) -> ContainerProcess:
        _check_args(args)
        _call(f"/find/{self._name}").close()
        return ContainerProcess(lambda sent: _call(f"/exec/{self._name}", args=args, env=env, input=sent), text)
