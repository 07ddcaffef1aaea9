"""The answer to a transport problem, and its uses."""

from __future__ import annotations

import functools
import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from . import _core
from ._calls import Report, to_keywords
from ._data import Data, Floats, Indices, in_column_order

if TYPE_CHECKING:
    from scipy.sparse import csr_array

_MOST_PLAN_ENTRIES = 10**8


class Result:
    """A solved problem. A figure that does not apply is None.

    The methods take `points` as `solve` takes `x`, with the same selectors for files, and use the source's
    own rows without them. With `reverse=True`, rows like the target's move onto the source.
    """

    value: float
    """The least <C, P> + epsilon KL(P | a x b)."""
    transport_cost: float
    """<C, P> alone."""
    lower_bound: float | None
    upper_bound: float | None
    value_stderr: float | None
    """Stands in for the bounds where the value is estimated from samples."""
    marginal_error: float
    converged: bool
    stop_reason: str
    method: str
    epsilon: float
    passes: float | None
    samples: int
    seconds: float

    def __init__(self, solved: _core.Solved, columns: list[Any] | None = None) -> None:
        if columns and all(isinstance(name, str) for name in columns):
            solved.name_columns(columns)
        self._columns = columns or solved.columns()
        self._solved = solved
        self._outcome = solved.outcome()
        vars(self).update(self._outcome[0])

    @functools.cached_property
    def _arrays(self) -> Report:
        return Report(self._solved.arrays())

    @property
    def cost(self) -> str:
        """The name of the cost."""
        return self._solved.cost()

    @property
    def potential(self) -> Floats:
        """The dual potential g, one entry per target row, in the cost's units."""
        return np.asarray(self._arrays.potential)

    @property
    def source_potential(self) -> Floats | None:
        """The dual potential f of an exact result."""
        potential = np.asarray(self._arrays.source_potential)
        return potential if potential.size else None

    @property
    def trace(self) -> Report:
        """Arrays with one entry per step: passes, samples, seconds, epsilon, value and marginal_error."""
        return Report(self._arrays.trace)

    def assign(self, points: Data | None = None, *, reverse: bool = False, **selectors: Any) -> Indices:
        """For each row, the target row that gets most of it."""
        return np.asarray(self._apply("assign", points, reverse, selectors)["index"])

    def map(self, points: Data | None = None, *, reverse: bool = False, **selectors: Any) -> Floats:
        """For each row, the barycentre of where it goes."""
        return np.asarray(self._apply("map", points, reverse, selectors)["points"])

    def sample(
        self, points: Data | None = None, *, seed: int | None = None, reverse: bool = False, **selectors: Any
    ) -> Indices:
        """For each row, a target row drawn in proportion to what it gets of the row."""
        return np.asarray(self._apply("sample", points, reverse, selectors, seed=seed)["index"])

    def pairs(
        self, count: int, points: Data | None = None, *, seed: int | None = None, **selectors: Any
    ) -> tuple[Indices, Indices]:
        """`count` independent draws from the plan, as source rows and target rows."""
        drawn = self._apply("pairs", points, False, selectors, count, seed)
        return drawn["row"], drawn["col"]

    def plan(
        self, top_k: int | None = None, points: Data | None = None, *, reverse: bool = False, **selectors: Any
    ) -> csr_array:
        """The plan as a SciPy sparse array, or only the `top_k` largest entries in each of its rows.

        An exact plan has fewer than n + m entries. An entropic one has n x m, and needs `top_k` if large.
        """
        from scipy.sparse import csr_array

        if top_k is not None and top_k < 1:
            raise ValueError(f"top_k must be at least 1, but is {top_k}")
        arrays, rows = self._arrays, self._solved.source_rows() or 0
        if top_k is None and points is None:
            if arrays.mass.size:
                shape = (rows or len(arrays.source_potential), len(arrays.potential))
                exact = csr_array((arrays.mass, (arrays.row, arrays.col)), shape=shape)
                return csr_array(exact.T) if reverse else exact
            if rows * len(arrays.potential) > _MOST_PLAN_ENTRIES:
                raise ValueError(f"the whole plan has {rows} x {len(arrays.potential)} entries; pass top_k")
        plan = self._apply("plan", points, reverse, selectors, top_k or 0)
        return csr_array((plan["mass"], (plan["row"], plan["col"])), (plan["rows"], plan["destinations"]))

    def gradients(self) -> Report:
        """The derivatives of `value` with respect to the points, x and y, and the weights, a and b."""
        return Report(self._solved.gradients())

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes the result file that `stot.load` and `stot apply` read."""
        self._solved.save(path)

    def to_dict(self) -> dict[str, Any]:
        """What `stot solve --json` prints."""
        return dict(self._outcome[0])

    def _apply(
        self,
        job: str,
        points: Data | None,
        reverse: bool,
        selectors: dict[str, Any],
        count: int = 0,
        seed: int | None = None,
    ) -> dict[str, Any]:
        if selectors and points is None:
            raise ValueError(f"{', '.join(selectors)} needs points to select from")
        keywords = to_keywords("apply", {"points": in_column_order(self._columns, points), **selectors})
        return self._solved.apply(job, keywords, reverse, count, seed)

    def __repr__(self) -> str:
        figures = {key: value for key, value in self.to_dict().items() if value is not None}
        lines = (
            f"    {k}={v:.8g}," if isinstance(v, float) else f"    {k}={v!r}," for k, v in figures.items()
        )
        return "\n".join(["Result(", *lines, ")"])

    def __reduce__(self) -> tuple[Any, ...]:
        import tempfile

        with tempfile.TemporaryDirectory() as folder:
            self.save(path := Path(folder, "result.h5"))
            return _from_file_bytes, (path.read_bytes(),), {"_columns": self._columns}


def load(path: str | os.PathLike[str]) -> Result:
    """Reads a result file."""
    return Result(_core.load(path))


def _from_file_bytes(contents: bytes) -> Result:
    import tempfile

    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "result.h5")).write_bytes(contents)
        return load(path)
