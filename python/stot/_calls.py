"""What every call into the engine shares: keywords in, progress meanwhile, a report or an error out."""

from __future__ import annotations

import functools
import os
import sys
import textwrap
from collections.abc import Callable, Mapping
from typing import Any, TypeAlias

import numpy as np

from . import _core
from ._data import column_names, in_column_order, to_input, to_labels

_UNCONVERGED = 3
_BUDGETS = ("max_passes", "max_samples", "max_seconds")


class Report(dict[str, Any]):
    """The keys of a command's JSON, and its arrays. Each is an attribute too."""

    def __getattr__(self, name: str) -> Any:
        try:
            return self[name]
        except KeyError:
            raise AttributeError(f"no {name!r} among {', '.join(self)}") from None

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *self]


Callback: TypeAlias = Callable[[Report], object]


class StotError(RuntimeError):
    """A job did not end well. `result` holds what it reached."""

    def __init__(self, message: str, result: Any = None) -> None:
        super().__init__(message)
        self.result = result


class NotConvergedError(StotError):
    """A solve stopped short of its tolerance, and not for a budget that the caller set."""


def check_outcome(outcome: tuple[dict[str, Any], int, str], result: Any) -> None:
    items, status, warning = outcome
    if status == _UNCONVERGED:
        if items.get("stop_reason") not in _BUDGETS:
            raise NotConvergedError(warning or "not converged", result)
    elif status != 0:
        raise StotError(warning, result)


@functools.cache
def describe(command: str) -> dict[str, Any]:
    return _core.describe_command(command)


@functools.cache
def _data_options(command: str) -> frozenset[str]:
    options = describe(command)["positionals"] + describe(command)["options"]
    return frozenset(keyword_of(option) for option in options if option["is_data"])


def keyword_of(option: Mapping[str, Any]) -> str:
    return str(option["name"]).replace("-", "_")


def to_keywords(command: str, keywords: Mapping[str, Any]) -> dict[str, Any]:
    """The keywords in the few types that the engine's options have."""
    data = _data_options(command)
    return {key: _to_value(key, value, key in data) for key, value in keywords.items() if value is not None}


def _to_value(key: str, value: Any, is_data: bool) -> Any:
    if isinstance(value, str) or (not is_data and isinstance(value, int | float)):
        return value
    if is_data:
        return to_labels(value, key) if key.endswith("labels") else to_input(value, key)
    if isinstance(value, os.PathLike):
        return os.fsdecode(value)
    if isinstance(value, slice):
        return ":".join("" if end is None else str(end) for end in (value.start, value.stop, value.step or 1))
    if isinstance(value, Mapping):
        return [f"{name}={wanted}" for name, wanted in value.items()]
    if isinstance(value, list | tuple) or hasattr(value, "__array__"):
        array = np.asarray(value, dtype=object)
        return array.ravel().tolist() if array.ndim else np.asarray(value).item()
    return value


def two_clouds(command: str, x: Any, y: Any, a: Any, b: Any, options: Mapping[str, Any]) -> dict[str, Any]:
    """The keywords of a command on two weighted clouds, which are POT's x, y, a and b."""
    first, second = (keyword_of(option) for option in describe(command)["positionals"])
    y = in_column_order(column_names(x), y)
    keywords = {first: x, second: y, "source_weights": a, "target_weights": b}
    for key, value in options.items():
        if keywords.get(key) is not None and value is not None:
            raise TypeError(f"{key} is given twice")
        if value is not None:
            keywords[key] = value
    return to_keywords(command, keywords)


def observers(progress: bool | None, callback: Callback | None) -> _core.Observers:
    if progress is None:
        progress = "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())
    on_step = None if callback is None else lambda step: callback(Report(step))
    return _core.Observers(_write_status if progress else None, on_step)


def _write_status(text: bytes) -> None:
    sys.stderr.write(text.decode(errors="replace"))
    sys.stderr.flush()


def call(command: str, keywords: dict[str, Any], progress: bool | None, callback: Callback | None) -> Report:
    outcome = _core.call_command(command, keywords, observers(progress, callback))
    report = Report(outcome[0])
    check_outcome(outcome, report)
    return report


def keywords_manual(command: str) -> str:
    """The command's options as a section of a docstring."""
    lines = ["", "Keywords, which are the options of the command:"]
    for option in describe(command)["options"]:
        text = f"{keyword_of(option)}: {option['help']}"
        text += f" [{', '.join(option['choices'])}]" if option["choices"] else ""
        text += f" (default: {option['default']})" if option["default"] is not None else ""
        lines.append(textwrap.fill(text, 100, initial_indent="    ", subsequent_indent="        "))
    return "\n".join(lines)
