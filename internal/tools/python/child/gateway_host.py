"""Serves the gateway's requests, one at a time: a line of JSON in, a line of JSON out."""

from __future__ import annotations

import base64
import dataclasses
import enum
import functools
import inspect
import itertools
import json
import os
import sys
import traceback
import types
from typing import Any, Dict

import gateway_schema
import praisonaiagents as sdk

Message = Dict[str, Any]

MAX_TEXT = 64 << 10  # characters; the gateway cuts shorter, and marks the cut
MAX_ITEMS = 10_000  # taken from a generator


class Imports:
    """Lets a file import its neighbours, and keeps apart those of different folders."""

    def __init__(self) -> None:
        self.folder = ""
        self.shelved: dict[str, dict[str, types.ModuleType]] = {}

    def enter(self, folder: str) -> None:
        if folder == self.folder:
            return
        if self.folder:
            self.shelved[self.folder] = {name: sys.modules.pop(name) for name in self.neighbours()}
            if self.folder in sys.path:
                sys.path.remove(self.folder)
        if folder:
            sys.path.append(folder)  # last, so that a tool file named math.py hides nothing
            sys.modules.update(self.shelved.pop(folder, {}))
        self.folder = folder

    def neighbours(self) -> list[str]:
        try:
            stems = {entry.partition(".")[0] for entry in os.listdir(self.folder)}
        except OSError:
            return []
        ours = {
            stem
            for stem in stems & sys.modules.keys()
            if (getattr(sys.modules[stem], "__file__", None) or "").startswith(os.path.join(self.folder, stem))
        }
        return [name for name in list(sys.modules) if name.partition(".")[0] in ours] if ours else []


class File:
    """A tool file or plugin that has been executed."""

    def __init__(self, request: Message) -> None:
        module = types.ModuleType(f"gateway_file_{request['id']}")
        module.__file__ = request["path"]
        sys.modules[module.__name__] = module
        sdk.registered.clear()
        source = base64.b64decode(request.get("source", ""))
        exec(compile(source, request["path"], "exec", dont_inherit=True), vars(module))

        self.hooks = sorted(sdk.registered, key=lambda hook: hook.priority)
        self.tools: dict[str, gateway_schema.Shape] = {}
        self.offer: Message = {"tools": [], "hooks": sorted({hook.kind for hook in self.hooks}), "problems": []}
        for attribute, function in exported(module, request["plugin"]).items():
            try:
                self.add(attribute, function)
            except Exception as error:
                self.offer["problems"].append(f"{attribute} is left out: {error}")

    def add(self, attribute: str, function: Any) -> None:
        marked = function if isinstance(function, sdk.Tool) else sdk.Tool(function, attribute, None)
        if not isinstance(marked.name, str) or marked.name in self.tools:
            raise ValueError(f"its name, {marked.name!r}, must be text that no other tool in the file has")
        shape = gateway_schema.callable_shape(marked.function)
        description = str(marked.description or gateway_schema.summary(marked.function))
        json.dumps(shape.schema, allow_nan=False)
        self.tools[marked.name] = shape
        self.offer["tools"].append(
            {"name": marked.name, "function": attribute, "description": description, "schema": shape.schema}
        )

    def call(self, name: str, arguments: Message) -> str:
        result = settle(self.tools[name].build(arguments))
        if isinstance(result, (dict, list, tuple, set, frozenset, bool, types.GeneratorType)) or result is None or is_record(result):
            try:
                return json.dumps(result, ensure_ascii=False, default=jsonable)
            except (TypeError, ValueError):  # keys that JSON cannot have, or a cycle
                pass
        return result.decode(errors="replace") if isinstance(result, bytes) else str(result)

    def veto(self, fields: Message) -> str:
        """Run the hooks of an event. Return the first objection, or nothing."""
        observing, failures = fields["kind"].startswith("after_"), []
        for hook in self.hooks:
            if hook.kind != fields["kind"]:
                continue
            try:
                answer = settle(hook.function(event(fields)))
            except Exception as error:
                if not observing:
                    raise
                failures.append(error)  # the other observers still get their turn
                continue
            if not observing and (reason := objection(answer)):
                return reason
        if failures:
            raise failures[0]
        return ""


def exported(module: types.ModuleType, only_marked: bool) -> dict[str, Any]:
    """The tools of a module by attribute, each once. Merely imported functions are not among them."""
    marked, plain, seen = {}, {}, set()
    for name, value in list(vars(module).items()):
        if name.startswith("_") or not callable(value) or isinstance(value, type) or id(value) in seen:
            continue
        seen.add(id(value))
        own = getattr(value, "__module__", None) == module.__name__
        if isinstance(value, sdk.Tool):
            marked[name] = value
            only_marked = only_marked or own
        elif own:
            plain[name] = value
    return marked if only_marked else {**marked, **plain}


def event(fields: Message) -> types.SimpleNamespace:
    """A copy for one hook, so that what it changes reaches nobody."""
    own = json.loads(json.dumps(fields))
    own["arguments"] = own["arguments"] or {}
    return types.SimpleNamespace(
        **own,
        event_name=own["kind"],
        agent_name=own["agent"],
        tool_name=own["tool"],
        tool_input=own["arguments"],
        tool_output=own["text"],
    )


def objection(answer: Any) -> str:
    if isinstance(answer, sdk.HookResult):
        answer = answer.allowed or str(answer.reason or "")
    if answer is None or answer is True:
        return ""
    if answer is False or isinstance(answer, str):
        return answer or "it gave no reason"
    raise TypeError(f"a hook returned {type(answer).__name__}; return None to go on, or a reason to veto")


@functools.lru_cache(maxsize=None)
def loop() -> Any:
    import asyncio  # slow to import, and seldom needed

    return asyncio.new_event_loop()


def settle(result: Any) -> Any:
    return loop().run_until_complete(result) if inspect.isawaitable(result) else result


def is_record(value: Any) -> bool:
    return not isinstance(value, type) and (dataclasses.is_dataclass(value) or hasattr(value, "model_dump"))


def jsonable(value: Any) -> Any:
    if is_record(value):
        return value.model_dump() if hasattr(value, "model_dump") else dataclasses.asdict(value)
    if isinstance(value, types.GeneratorType):
        return list(itertools.islice(value, MAX_ITEMS))
    if isinstance(value, (set, frozenset)):
        return list(value)
    return value.value if isinstance(value, enum.Enum) else str(value)


def failure(error: BaseException, path: str) -> Message:
    lines = [line for frame, line in traceback.walk_tb(error.__traceback__) if frame.f_code.co_filename == path]
    text = str(error)
    if isinstance(error, SyntaxError) and error.filename == path:
        lines, text = [error.lineno or 0], error.msg
    return {"error": f"{type(error).__name__}: {text}"[:MAX_TEXT], "line": lines[-1] if lines else 0}


def answer(request: Message, files: dict[str, File]) -> Message:
    path = request["path"]
    if request["op"] == "load":
        files[path] = File(request)
        return files[path].offer
    if request["op"] == "hook":
        return {"text": files[path].veto(request["input"])[:MAX_TEXT]}
    return {"text": files[path].call(request["tool"], request["input"])[:MAX_TEXT]}


def serve() -> None:
    # The protocol moves to descriptors that programs do not inherit. Tools get
    # an empty input, and whatever they print goes to the error stream.
    requests, replies = open(os.dup(0), "rb"), open(os.dup(1), "wb")
    null = os.open(os.devnull, os.O_RDWR)
    os.dup2(null, 0)
    os.dup2(2, 1)

    def disown() -> None:
        for stream in (requests, replies):
            os.dup2(null, stream.fileno(), inheritable=False)

    def send(reply: Message) -> None:
        replies.write(json.dumps(reply).encode() + b"\n")
        replies.flush()

    os.register_at_fork(after_in_child=disown)
    workspace = sys.argv.pop()
    files: dict[str, File] = {}
    imports = Imports()
    send({"id": 0})
    for line in requests:
        request = json.loads(line)
        try:
            os.chdir(workspace)  # an earlier call may have left it
            imports.enter(request["folder"])
            reply = answer(request, files)
        except BaseException as error:  # sys.exit in a tool, too
            reply = failure(error, request["path"])
        send({**reply, "id": request["id"]})
    os._exit(0)  # threads that tools left behind must not keep the child alive
