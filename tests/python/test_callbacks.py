import itertools
import os
import signal
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import stot
from program import write_clouds

ENDLESS = {"epsilon": 0.1, "method": "asgd", "tol": 0, "max_seconds": 60}


class OwnError(Exception):
    pass


def test_callback_sees_the_trace():
    steps = []
    result = stot.solve(*write_clouds(), epsilon=0.05, callback=steps.append)
    assert [step.passes for step in steps] == result.trace.passes.tolist()
    assert steps[-1].marginal_error < steps[0].marginal_error


def test_an_exception_comes_back_as_itself():
    x, y = write_clouds()
    error, calls = OwnError(), itertools.count()

    def fail(*_):
        if next(calls) > 1:
            raise error
        return x

    for arguments in ({"x": x, "callback": fail}, {"x": fail}):
        calls = itertools.count()
        with pytest.raises(OwnError) as raised:
            stot.solve(y=y, **arguments, **ENDLESS)
        assert raised.value is error


def test_ctrl_c_from_a_thread_that_needs_the_gil():
    x, y = write_clouds()
    threading.Timer(0.2, os.kill, (os.getpid(), signal.SIGINT)).start()
    with pytest.raises(KeyboardInterrupt):
        stot.solve(x, y, output="r.h5", **ENDLESS)
    assert stot.load("r.h5").stop_reason == "interrupted"
    assert stot.solve(x, y).converged
    with pytest.raises(KeyboardInterrupt):
        signal.raise_signal(signal.SIGINT)


def test_threads_share_the_engine_and_a_result():
    x, y = write_clouds()
    result = stot.solve(x, y, epsilon=0.1)
    with ThreadPoolExecutor(4) as pool:
        assert set(pool.map(lambda _: stot.solve(x, y, epsilon=0.1).value, range(8))) == {result.value}
        assert np.allclose(np.vstack(list(pool.map(result.map, np.split(x, 10)))), result.map(x), atol=1e-5)


def test_the_bar_shows_on_request(capsys):
    options = {**ENDLESS, "max_seconds": 0.25}
    stot.solve(*write_clouds(), **options)
    assert capsys.readouterr().err == ""
    stot.solve(*write_clouds(), progress=True, **options)
    assert "\rasgd [" in capsys.readouterr().err
