import pickle

import numpy as np
import ot
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from stot.sklearn import TransportAdapter

LABELS = np.repeat(["cat", "dog", "eel"], 30)
CENTRES = np.repeat([[0, 0], [4, 0], [8, 0]], 30, axis=0)
SOURCE = CENTRES + 0.3 * np.random.default_rng(0).normal(size=CENTRES.shape)
TARGET = CENTRES + 0.3 * np.random.default_rng(1).normal(size=CENTRES.shape) + [6, 2]


def test_transform_is_pots_barycentric_map():
    adapter = TransportAdapter(epsilon=3.0, options={"tol": 1e-8})
    expected = 90 * ot.solve_sample(SOURCE, TARGET, reg=3.0, max_iter=10**5).plan @ TARGET
    assert adapter.fit_transform(SOURCE, target=TARGET) == pytest.approx(expected, abs=1e-5)
    with pytest.raises(ValueError, match="classes"):
        adapter.predict(TARGET)


@pytest.mark.parametrize("class_regularisation", [None, "auto"])
def test_classifies_the_target_after_cloning_and_pickling(class_regularisation):
    assert KNeighborsClassifier(1).fit(SOURCE, LABELS).score(TARGET, LABELS) < 0.5
    adapter = clone(TransportAdapter(epsilon=1.0, class_regularisation=class_regularisation))
    with pytest.raises(NotFittedError):
        adapter.transform(SOURCE)
    adapter = pickle.loads(pickle.dumps(adapter.fit(SOURCE, LABELS, target=TARGET)))
    assert adapter.score(TARGET, LABELS) == 1
    assert adapter.transform(SOURCE) == pytest.approx(adapter.mapped_source_, abs=1e-4)


def test_in_a_pipeline_of_data_frames():
    source, target = (pd.DataFrame(points, columns=["u", "v"]) for points in (SOURCE, TARGET))
    pipeline = make_pipeline(TransportAdapter(epsilon=1.0), KNeighborsClassifier(1)).set_output(
        transform="pandas"
    )
    pipeline.fit(source, LABELS, transportadapter__target=target[["v", "u"]])
    assert pipeline[-1].score(target, LABELS) == 1
