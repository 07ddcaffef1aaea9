"""Transport losses for PyTorch. The engine computes the value and its gradients in one go."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import torch

from . import _core, solve
from ._calls import Report, check_outcome, observers, two_clouds

__all__ = ["Loss", "distance", "value"]

_INPUTS = ("x", "y", "a", "b")


class _KnownGradients(torch.autograd.Function):
    """Ties a number, whose gradients are known, to the tensors that it was computed from."""

    @staticmethod
    def forward(ctx: Any, number: float, gradients: Mapping[str, Any], *inputs: Any) -> torch.Tensor:
        ctx.gradients = [
            torch.from_numpy(gradients[name]).to(given).reshape(given.shape) if _is_tracked(given) else None
            for name, given in zip(_INPUTS, inputs, strict=True)
        ]
        like = next((t for t in inputs if torch.is_tensor(t) and t.is_floating_point()), torch.empty(0))
        return like.new_tensor(number)

    @staticmethod
    def backward(ctx: Any, outer: torch.Tensor) -> tuple[torch.Tensor | None, ...]:
        if torch.is_grad_enabled():
            raise RuntimeError("stot's losses have no second derivatives, so create_graph cannot be used")
        return None, None, *(None if inner is None else outer.to(inner) * inner for inner in ctx.gradients)


def _is_tracked(given: Any) -> bool:
    return bool(torch.is_tensor(given) and given.requires_grad)


def value(x: torch.Tensor, y: torch.Tensor, a: Any = None, b: Any = None, **options: Any) -> torch.Tensor:
    """`stot.solve(x, y, a, b, **options).value`, differentiable in the points and the weights."""
    result = solve(x, y, a, b, progress=False, **options)
    if result.value is None:
        raise ValueError("the budget ended before there was a value")
    gradients = result.gradients() if any(_is_tracked(given) for given in (x, y, a, b)) else {}
    return _KnownGradients.apply(result.value, gradients, x, y, a, b)


def distance(
    x: torch.Tensor,
    y: torch.Tensor,
    a: Any = None,
    b: Any = None,
    kind: str = "sinkhorn",
    *,
    root: bool = False,
    **options: Any,
) -> torch.Tensor:
    """`stot.distance(x, y, a, b, kind, **options)`, differentiable in the points and the weights.

    Unless `root` is set, the last root is left out (W_p^p, MMD^2), which makes the loss smooth at zero.
    """
    keywords = two_clouds("distance", x, y, a, b, {"kind": kind, **options})
    outcome = _core.differentiate_distance(keywords, root, observers(False, None))
    check_outcome(outcome, Report(outcome[0]))
    return _KnownGradients.apply(outcome[0]["distance"], outcome[0], x, y, a, b)


class Loss(torch.nn.Module):
    """`stot.torch.distance` with its options fixed, or `stot.torch.value` for the kind "value".

    Without a `seed`, each call draws one from PyTorch's generator, so that sliced and smoothed losses see
    fresh directions and noise.
    """

    def __init__(self, kind: str = "sinkhorn", **options: Any) -> None:
        super().__init__()
        self.kind = kind
        self.options = options

    def forward(self, x: torch.Tensor, y: torch.Tensor, a: Any = None, b: Any = None) -> torch.Tensor:
        options = {"seed": int(torch.randint(2**62, ())), **self.options}
        if self.kind == "value":
            return value(x, y, a, b, **options)
        return distance(x, y, a, b, self.kind, **options)

    def extra_repr(self) -> str:
        return ", ".join(f"{key}={option!r}" for key, option in {"kind": self.kind, **self.options}.items())
