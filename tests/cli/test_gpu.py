"""Whole jobs with --device cuda. Without a GPU, all but the refusal report themselves skipped."""

import ctypes
import os
from contextlib import contextmanager

import numpy as np
import pytest
from program import read, refusal, report, semi_dual, squared_distances, why_no_gpu, write, write_clouds

needs_gpu = pytest.mark.skipif(bool(why_no_gpu()), reason=why_no_gpu())


def test_a_missing_gpu_is_refused_with_its_cause():
    write_clouds()
    hidden = {**os.environ, "CUDA_VISIBLE_DEVICES": ""}
    message = refusal("solve x.h5 y.h5 --device cuda --output r.h5", env=hidden)
    assert "the device 'cuda' is not available" in message
    assert any(cause in message for cause in ["driver", "no CUDA-capable device", "no CUDA back end"])


@needs_gpu
@pytest.mark.parametrize("method", ["newton", "sag", "saga", "sinkhorn", "asgd"])
def test_entropic_answer_holds_in_float64(method):
    x, y = write_clouds(5000, 2000, 5)
    found = report("solve x.h5 y.h5 --epsilon 0.3 --device cuda --output r.h5 --method", method)
    value, error = semi_dual(squared_distances(x, y), read("r.h5"), 0.3)
    assert error <= (0.03 if method == "asgd" else 1e-3)
    assert found["value"] == pytest.approx(value, rel=1e-2 if method == "asgd" else 1e-5)


@needs_gpu
@pytest.mark.parametrize(
    ("job", "key", "tolerance"),
    [
        ("solve x.h5 y.h5 --method emd", "value", 1e-9),
        ("solve x.h5 y.h5 --epsilon 0.2 --unbalanced 5", "value", 1e-3),
        ("solve x.h5 y.h5 --epsilon 0.05 --cost cityblock", "value", 1e-3),
        ("solve y.h5 x.h5 --epsilon 0.01 --cost cosine", "value", 1e-3),
        ("solve @gaussian y.h5 --tol 0.1", "value", 2e-2),
        ("distance x.h5 y.h5 --kind sinkhorn --epsilon 0.5", "distance", 1e-3),
        ("distance x.h5 y.h5 --kind mmd", "distance", 1e-4),
        ("distance x.h5 y.h5 --kind sliced", "distance", 1e-6),
    ],
)
def test_job_agrees_with_the_processor(job, key, tolerance):
    write_clouds(4000, 1500, 6)
    assert report(job, "--device cuda")[key] == pytest.approx(report(job)[key], rel=tolerance)


@needs_gpu
def test_one_seed_gives_the_same_bits():
    write_clouds(20000, 9000, 8)
    for threads in (1, 7):
        report(f"solve x.h5 y.h5 --epsilon 0.2 --device cuda --threads {threads} --output {threads}.h5")
    assert np.array_equal(read("1.h5"), read("7.h5"))


@needs_gpu
@pytest.mark.parametrize(("first", "second"), [("cpu", "cuda"), ("cuda", "cpu")])
def test_checkpoint_and_result_open_on_the_other_device(first, second):
    x, y = write_clouds(3000, 2500, 4)
    job = "solve x.h5 y.h5 --epsilon 0.05 --output r.h5 --checkpoint job --device"
    stopped = report(job, first, "--max-passes 4", status=3)
    assert report(job, second)["passes"] > stopped["passes"] - 2
    costs = squared_distances(x, y)
    assert semi_dual(costs, read("r.h5"), 0.05)[1] <= 1e-3
    report("apply r.h5 x.h5 --assign --output a.h5 --device", first)
    assert np.array_equal(read("a.h5", "index").ravel(), (costs - read("r.h5")).argmin(axis=1))


@contextmanager
def card_with_only(megabytes):
    """Another program holds the rest of the card's memory."""
    driver = ctypes.CDLL("libcuda.so.1")
    context, block, free, total = ctypes.c_void_p(), ctypes.c_uint64(), ctypes.c_size_t(), ctypes.c_size_t()
    assert driver.cuInit(0) == driver.cuDevicePrimaryCtxRetain(ctypes.byref(context), 0) == 0
    try:
        assert (
            driver.cuCtxSetCurrent(context)
            == driver.cuMemGetInfo_v2(ctypes.byref(free), ctypes.byref(total))
            == 0
        )
        assert driver.cuMemAlloc_v2(ctypes.byref(block), ctypes.c_size_t(free.value - megabytes * 2**20)) == 0
        yield
    finally:
        driver.cuDevicePrimaryCtxRelease_v2(0)


@needs_gpu
def test_little_memory_on_the_card_shrinks_the_batches_or_is_named():
    write_clouds(30000, 30000, 20)
    job = "solve x.h5 y.h5 --cost cityblock --epsilon 1 --device cuda"
    roomy = report(job)
    write("huge.h5", np.ones((300000, 600), np.float32))
    with card_with_only(1200):
        assert report(job)["value"] == pytest.approx(roomy["value"], rel=1e-3)
        assert "the GPU is out of memory" in refusal("solve huge.h5 huge.h5 --epsilon 1 --device cuda")
