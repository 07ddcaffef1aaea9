"""Domain adaptation as a scikit-learn estimator."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, OneToOneFeatureMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted, column_or_1d

from . import _core
from ._calls import check_outcome, observers, two_clouds
from ._data import Floats, in_column_order, to_rows
from ._result import Result

__all__ = ["TransportAdapter"]


class TransportAdapter(OneToOneFeatureMixin, TransformerMixin, BaseEstimator):
    """Moves rows of a source domain into a target domain, by the barycentric map of a transport.

    The parameters are the options of `stot adapt`, and None keeps an option's default. `options` holds any
    others, such as {"tol": 1e-4, "threads": 1}.

    After `fit`, `result_` is the solved problem and `mapped_source_` the source in the target's domain.
    """

    def __init__(
        self,
        epsilon: float | None = None,
        cost: str = "sqeuclidean",
        class_regularisation: float | str | None = None,
        unbalanced: float | tuple[float, float] | None = None,
        options: dict[str, Any] | None = None,
    ) -> None:
        self.epsilon = epsilon
        self.cost = cost
        self.class_regularisation = class_regularisation
        self.unbalanced = unbalanced
        self.options = options

    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike | None = None,
        *,
        target: ArrayLike,
        sample_weight: ArrayLike | None = None,
    ) -> TransportAdapter:
        """Solves from `X`, whose classes are `y`, to the unlabelled rows `target`."""
        self.classes_, codes = np.unique([] if y is None else column_or_1d(y), return_inverse=True)
        self._codes = codes.astype(np.int64)
        parameters = self.get_params()
        parameters.update(parameters.pop("options") or {})
        keywords = two_clouds("adapt", X, target, sample_weight, None, parameters)
        solved, self._class_potentials, self.mapped_source_ = _core.adapt(
            keywords, self._codes, observers(False, None)
        )
        result = Result(solved)
        check_outcome(result._outcome, result)
        self.result_ = result
        self.n_features_in_ = self.mapped_source_.shape[1]
        if hasattr(X, "columns") and all(isinstance(name, str) for name in X.columns):
            self.feature_names_in_ = np.asarray(X.columns, dtype=object)
        elif hasattr(self, "feature_names_in_"):
            del self.feature_names_in_
        return self

    def transform(self, X: ArrayLike) -> Floats:
        """Moves rows of the source's domain, seen or new, into the target's."""
        rows = self._rows(X)
        return self.result_._solved.map_adapted(self._codes, self._class_potentials, rows)

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        """Classifies rows of the target's domain by their nearest mapped source row."""
        rows = self._rows(X)
        if not self._codes.size:
            raise ValueError("predict needs the source's classes: pass y to fit")
        examples = to_rows(self.mapped_source_, "mapped_source_")
        return np.asarray(self.classes_[self.result_._solved.classify_adapted(self._codes, examples, rows)])

    def score(self, X: ArrayLike, y: ArrayLike) -> float:
        """The share of the target's rows that `predict` gets right."""
        return float(np.mean(self.predict(X) == column_or_1d(y)))

    def _rows(self, X: Any) -> _core.Rows:
        check_is_fitted(self, "result_")
        return to_rows(in_column_order(list(getattr(self, "feature_names_in_", [])), X), "X")
