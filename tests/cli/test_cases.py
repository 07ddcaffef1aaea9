"""Small problems on which other libraries go wrong, under default settings."""

import json
import os
from pathlib import Path

import pytest
from program import refusal, report, why_no_gpu

CASES = sorted(Path(os.environ.get("STOT_TEST_DATA", "/nonexistent"), "cases").glob("*/expected.json"))
CAUSES = {
    "all-weights-zero": ["target.h5", "weights", "zero"],
    "cosine-zero-vector": ["target.h5", "zero vector", "cosine", "row 4"],
    "nan-coordinate": ["source.h5", "NaN", "row 13"],
    "weights-length-mismatch": ["source.h5", "19", "20", "weights"],
}


@pytest.mark.skipif(not CASES, reason="STOT_TEST_DATA is not set")
@pytest.mark.parametrize("path", CASES, ids=lambda path: path.parent.name)
@pytest.mark.parametrize("device", ["cpu", "cuda"])
def test_case_is_right_or_refused(path, device):
    if device == "cuda" and why_no_gpu():
        pytest.skip(why_no_gpu())
    case, expected = path.parent, json.loads(path.read_text())
    command = ["solve", case / "source.h5", case / "target.h5", "--cost", expected["cost"]]
    command += ["--epsilon", expected["epsilon"], "--output r.h5 --device", device]
    if "refused" in expected:
        message = refusal(*command)
        assert all(word in message for word in CAUSES.get(case.name, [case.name])), message
        return

    found, value = report(*command), expected["value"]
    limit = (1e-3 if expected["epsilon"] > 0 else 1e-6) * abs(value)
    assert found["converged"]
    assert abs(found["value"] - value) <= limit
    assert abs(found["transport_cost"] - expected["transport_cost"]) <= limit
    # The expected values are good to 1e-9.
    assert found["lower_bound"] - 1e-9 * abs(value) <= value <= found["upper_bound"] + 1e-9 * abs(value)
