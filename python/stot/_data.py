"""Turns whatever holds samples in Python into what the engine reads."""

from __future__ import annotations

import inspect
import math
import os
from collections.abc import Callable, Iterator
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _core

Floats: TypeAlias = NDArray[np.float64]
Indices: TypeAlias = NDArray[np.int64]
Data: TypeAlias = ArrayLike | str | os.PathLike[str] | Callable[..., ArrayLike] | Iterator[ArrayLike]

# A larger array that the engine cannot view is converted a batch at a time.
_MOST_VALUES_CONVERTED = 1 << 23


def to_input(data: Any, name: str) -> _core.Rows | str:
    """A file's name as text, and anything else as rows."""
    if type(data) is np.ndarray:
        return to_rows(data, name)
    if isinstance(data, str | os.PathLike):
        return os.fsdecode(data)
    if isinstance(data, Iterator) or callable(data):
        batches = _Batches(data, name)
        return _core.called_rows(batches.read, None, batches.dimension, False, name)
    if type(data).__module__.startswith("h5py."):
        return _from_h5py(data, name)
    return to_rows(data, name)


def to_rows(data: Any, name: str) -> _core.Rows:
    """The rows of an array, a list, a data frame, a tensor or a sparse matrix."""
    if hasattr(data, "tocsr") and data.ndim == 2:
        return _sliced(data.tocsr(), name)
    array = _to_array(data, name)
    viewable = array.dtype in (np.float32, np.float64) and array.flags.c_contiguous and array.flags.aligned
    if not viewable:
        if array.size > _MOST_VALUES_CONVERTED:
            return _sliced(array, name)
        array = np.array(array, np.float32 if _fits_float32(array.dtype) else np.float64, order="C")
    view = _core.view_float32 if array.dtype == np.float32 else _core.view_float64
    return view(_flattened(array), name)


def to_labels(labels: Any, name: str) -> list[Any] | str:
    if isinstance(labels, str | os.PathLike):
        return os.fsdecode(labels)
    array = np.asarray(labels)
    if array.size != len(np.atleast_1d(array)):
        raise ValueError(f"{name} must be one class per row, but has the shape {array.shape}")
    return [_label(label) for label in array.ravel().tolist()]


def column_names(data: Any) -> list[Any] | None:
    return list(data.columns) if hasattr(data, "columns") else None


def in_column_order(names: list[Any] | None, data: Any) -> Any:
    """`data`, reordered if it is a data frame with just these columns."""
    own = column_names(data)
    return data[names] if names and own and own != names and set(own) == set(names) else data


def _label(label: Any) -> Any:
    if isinstance(label, bytes):
        return os.fsdecode(label)
    return int(label) if isinstance(label, float) and label.is_integer() else label


def _fits_float32(dtype: np.dtype[Any]) -> bool:
    return bool(np.can_cast(dtype, np.float32))


def _flattened(array: NDArray[Any]) -> NDArray[Any]:
    return array if array.ndim == 2 else array.reshape(len(array), math.prod(array.shape[1:]))


def _to_array(data: Any, name: str) -> NDArray[Any]:
    try:
        array = data if type(data) is np.ndarray else _convert(data)
        if array.dtype == object:
            array = array.astype(np.float64)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{name} must be an array of real numbers: {error}") from error
    if array.dtype.kind not in "biuf":
        raise ValueError(f"{name} must hold real numbers, not {array.dtype}")
    if array.ndim == 0:
        raise ValueError(f"{name} must have one row per sample, but is a single number")
    return array


def _convert(data: Any) -> NDArray[Any]:
    if hasattr(data, "detach"):
        data = data.detach().cpu()
        # NumPy has no bfloat16.
        data = data.float() if data.is_floating_point() and data.element_size() < 4 else data
    elif hasattr(data, "toarray"):
        data = data.toarray()
    elif hasattr(data, "filled") and data.mask.any():
        # What lies under a mask is missing, and so is refused like a NaN.
        data = data.astype(np.float64).filled(np.nan)
    return np.asarray(data)


def _dense_batch(batch: Any, name: str) -> Floats:
    return _flattened(np.array(_to_array(batch, name), np.float64, order="C"))


def _sliced(table: Any, name: str) -> _core.Rows:
    def read(first: int, count: int) -> Floats:
        return _dense_batch(table[first : first + count], name)

    dimension = math.prod(table.shape[1:])
    return _core.called_rows(read, table.shape[0], dimension, _fits_float32(table.dtype), name)


def _from_h5py(node: Any, name: str) -> _core.Rows | str:
    """The engine reads a file much faster than h5py does, but only what is on the disk."""
    spec: str = os.path.abspath(node.file.filename) + ("" if node.name == "/" else f":{node.name}")
    if not hasattr(node, "dtype") or node.dtype.names:
        node.file.flush()
        return spec
    if not node.shape:
        raise ValueError(f"{name} must have one row per sample, but {node.name} has no axes")
    # By name, the engine would apply the conventions that attributes and a `weights` dataset stand for.
    is_plain = node.ndim == 2 and not node.attrs and not node.file.attrs and "weights" not in node.parent
    return spec if is_plain and _is_on_disk(node.file) else _sliced(node, name)


def _is_on_disk(file: Any) -> bool:
    if file.mode != "r" or file.driver != "sec2" or not os.path.exists(file.filename):
        return False
    return os.path.samestat(os.fstat(file.id.get_vfd_handle()), os.stat(file.filename))


class _Batches:
    """Cuts the batches of a callable or an iterator into those that the engine asks for."""

    _FIRST_ROWS = 256

    def __init__(self, maker: Any, name: str) -> None:
        self._maker = maker
        self._name = name
        self._takes_count = callable(maker) and _needs_argument(maker)
        self._left = self._next(self._FIRST_ROWS)
        self.dimension: int = self._left.shape[1]

    def read(self, _first: int, count: int) -> Floats:
        parts, held = [self._left], len(self._left)
        while held < count:
            parts.append(self._next(count - held))
            if parts[-1].shape[1] != self.dimension:
                found = parts[-1].shape[1]
                raise ValueError(f"{self._name} gave a batch of dimension {found} after {self.dimension}")
            held += len(parts[-1])
        rows = parts[0] if len(parts) == 1 else np.concatenate(parts)
        self._left = rows[count:]
        return rows[:count]

    def _next(self, wanted: int) -> Floats:
        if callable(self._maker):
            batch = self._maker(wanted) if self._takes_count else self._maker()
        else:
            batch = next(self._maker, [])
        rows = _dense_batch(batch, f"a batch of {self._name}")
        if len(rows) == 0:
            raise ValueError(f"{self._name} ran out of rows; pass a finite sample as an array or a file")
        return rows


def _needs_argument(function: Callable[..., Any]) -> bool:
    try:
        inspect.signature(function).bind()
    except (TypeError, ValueError):
        return True
    return False
