"""Optimal transport at a scale where the cost matrix cannot exist.

    result = stot.solve(x, y, epsilon=0.1)
    result.value, result.map(z), result.plan(top_k=5)

Every command of the `stot` program is a function of the same name, with its options as keywords.
`stot.torch` has losses and `stot.sklearn` a transformer; import them by name.
"""

from collections.abc import Callable as _Callable

from . import _core
from ._calls import NotConvergedError, Report, StotError
from ._commands import Distance, distance, shipped_configs, solve
from ._commands import command_function as _command_function
from ._result import Result, load

__version__ = _core.version
__all__ = [
    "Distance",
    "NotConvergedError",
    "Report",
    "Result",
    "StotError",
    "distance",
    "load",
    "shipped_configs",
    "solve",
]


def _commands_by_function() -> dict[str, str]:
    return {command.replace("-", "_"): command for command in _core.command_names()}


def __getattr__(name: str) -> _Callable[..., Report]:
    if name not in (commands := _commands_by_function()):
        raise AttributeError(f"module 'stot' has no attribute {name!r}")
    function = globals()[name] = _command_function(commands[name])
    return function


def __dir__() -> list[str]:
    return sorted({*globals(), *_commands_by_function()})
