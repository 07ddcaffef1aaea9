"""The commands as functions."""

from __future__ import annotations

import inspect
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from . import _core
from ._calls import (
    Callback,
    Report,
    call,
    check_outcome,
    describe,
    keyword_of,
    keywords_manual,
    observers,
    to_keywords,
    two_clouds,
)
from ._data import Data, Floats, column_names, in_column_order
from ._result import Result

_NO_POTENTIAL: Floats = np.empty(0)


def solve(
    x: Data | None = None,
    y: Data | None = None,
    a: Data | None = None,
    b: Data | None = None,
    epsilon: float | str = 0.0,
    cost: str = "sqeuclidean",
    method: str = "auto",
    *,
    init: Result | ArrayLike | str | os.PathLike[str] | None = None,
    progress: bool | None = None,
    callback: Callback | None = None,
    **options: Any,
) -> Result:
    """Solves the transport from the rows of `x`, with weights `a`, to those of `y`, with weights `b`.

    Data is an array, a list, a data frame, a path, "FILE:DATASET" or an h5py dataset. `x` may also be
    endless: "@gaussian", "@uniform", an iterator of batches, or a callable that returns one (and is told the
    number of rows if it takes an argument). Weights need not sum to one. `init` is an earlier result, its
    file or its potential.

    `progress` shows or hides the bar, which is on in terminals and notebooks. `callback` gets each step's
    figures. Bad input raises ValueError. A solve that does not converge raises NotConvergedError, which
    carries the result, unless one of the caller's budgets stopped it.
    """
    options.update(epsilon=epsilon, cost=cost, method=method)
    potential = _NO_POTENTIAL
    if isinstance(init, str | os.PathLike):
        options["init"] = init
    elif init is not None:
        potential = np.ravel(np.asarray(init.potential if isinstance(init, Result) else init, np.float64))
    keywords = two_clouds("solve", x, y, a, b, options)
    result = Result(_core.solve(keywords, potential, observers(progress, callback)), column_names(x))
    check_outcome(result._outcome, result)
    return result


class Distance(float):
    """A number that also has the keys of `stot distance --json` as attributes."""

    report: Report

    def __getattr__(self, name: str) -> Any:
        return getattr(vars(self).get("report", Report()), name)


def distance(
    x: Data,
    y: Data,
    a: Data | None = None,
    b: Data | None = None,
    kind: str = "wasserstein",
    *,
    progress: bool | None = None,
    callback: Callback | None = None,
    **options: Any,
) -> Distance:
    """A distance between two clouds, which are given as to `solve`."""
    report = call(
        "distance", two_clouds("distance", x, y, a, b, {"kind": kind, **options}), progress, callback
    )
    number = Distance(float("nan") if report.distance is None else report.distance)
    number.report = report
    return number


def shipped_configs() -> Path:
    """The folder of the experiment configs that come with stot."""
    return Path(__file__).parent / "configs"


def command_function(command: str) -> Callable[..., Report]:
    """The function for a command that needs no code of its own."""
    description = describe(command)
    names = [keyword_of(option) for option in description["positionals"]]

    def function(
        *arguments: Any, progress: bool | None = None, callback: Callback | None = None, **options: Any
    ) -> Report:
        if len(arguments) > len(names) or options.keys() & names[: len(arguments)]:
            raise TypeError(f"{function.__name__}() takes {', '.join(names) or 'nothing'}, and then keywords")
        if len(arguments) == 2:
            arguments = (arguments[0], in_column_order(column_names(arguments[0]), arguments[1]))
        keywords = to_keywords(command, {**dict(zip(names, arguments, strict=False)), **options})
        return call(command, keywords, progress, callback)

    function.__name__ = function.__qualname__ = command.replace("-", "_")
    function.__module__ = "stot"
    usage = f"{function.__name__}({', '.join([*names, '**keywords'])})"
    function.__doc__ = f"{usage}\n\n{description['description']}\n{keywords_manual(command)}"
    return function


for _function in (solve, distance):
    _function.__doc__ = f"{inspect.getdoc(_function)}\n{keywords_manual(_function.__name__)}"
