"""What tool files and plugins import. The real package is neither needed nor used."""

from __future__ import annotations

import enum
import functools
import sys
from typing import Any, Callable, NamedTuple

Function = Callable[..., Any]


class Tool:
    """A function marked with @tool. It can still be called as it was."""

    def __init__(self, function: Function, name: str | None, description: str | None) -> None:
        functools.update_wrapper(self, function)
        self.function = function
        self.name: str = name or function.__name__
        self.description = description

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        return self.function(*args, **kwargs)


def tool(
    function: Function | str | None = None, *, name: str | None = None, description: str | None = None
) -> Function:
    """Mark a function as a tool: @tool, @tool("name") or @tool(name=..., description=...)."""
    if function is None or isinstance(function, str):
        return functools.partial(Tool, name=function or name, description=description)
    return Tool(function, name, description)


class HookEvent(str, enum.Enum):
    """The moments at which hooks run."""

    BEFORE_TOOL = "before_tool"
    AFTER_TOOL = "after_tool"
    BEFORE_LLM = "before_llm"
    AFTER_LLM = "after_llm"
    BEFORE_MESSAGE = "before_message"
    AFTER_MESSAGE = "after_message"


class HookResult(NamedTuple):
    """A hook's answer. To allow is only to raise no objection."""

    allowed: bool
    reason: str = ""

    @classmethod
    def allow(cls, reason: str = "") -> HookResult:
        return cls(True, reason)

    @classmethod
    def deny(cls, reason: str = "") -> HookResult:
        return cls(False, reason)

    @classmethod
    def block(cls, reason: str = "") -> HookResult:
        return cls(False, reason)


class Hook(NamedTuple):
    kind: str
    function: Function
    priority: int


registered: list[Hook] = []  # by the file that is being loaded


def add_hook(event: str, function: Function | None = None, priority: int = 10) -> Function:
    """Run a function at an event, lowest priority first. Works as a decorator or a call."""
    if not isinstance(event, str):
        raise TypeError('add_hook needs the name of an event, as in @add_hook("before_tool")')

    def register(hook: Function) -> Function:
        registered.append(Hook(event.value if isinstance(event, HookEvent) else event, hook, priority))
        return hook

    if function is None:
        return register
    return register(function)


__path__: list[str] = []
hooks = tools = sys.modules[__name__]
sys.modules.update({f"{__name__}.hooks": hooks, f"{__name__}.tools": tools})
