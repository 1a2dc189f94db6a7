"""What a run says of itself while it works."""

import numba
import pytest
from jupyter_client.manager import run_kernel

import statistician
from statistician.api.progress_bar import Pace
from statistician.gp.caching import whenever_compiling
from statistician.parallel.progress import COMPILING, Step


@pytest.mark.parametrize("backtest", [False, True])
def test_the_steps_name_stages_and_only_move_on(examples, backtest):
    steps = []
    statistician.analyze(examples / "nile.csv", backtest=backtest, progress=steps.append)
    done = [step.done for step in steps if step != COMPILING]
    assert done == sorted(done) and 0 < done[0] < 0.7 < done[-1] < 1
    assert "Forecasting" in steps and ("Backtest 3 of 3" in steps) == backtest and not any("WN" in s for s in steps)


def test_the_time_left_ignores_time_spent_compiling():
    now = [0.0]
    pace = Pace(lambda: now[0])
    assert pace.caption(COMPILING) == COMPILING
    now[0] = 40.0
    assert pace.caption(Step("Searching", 0.1)) == "Searching"
    now[0] = 44.0
    assert pace.caption(Step("Searching", 0.3)) == "Searching, about 14 s left"


def test_compiling_is_announced_and_running_is_not():
    calls, function = [], numba.njit(lambda x: x + 1)
    with whenever_compiling(lambda: calls.append(1)):
        function(1)
        first = len(calls)
        function(2)
    assert len(calls) == first > 0


def test_a_notebook_shows_a_bar_and_then_clears_it(examples):
    messages = []
    with run_kernel() as kernel:
        code = f"import statistician; _ = statistician.analyze({str(examples / 'nile.csv')!r}, backtest=False)"
        assert kernel.execute_interactive(code, output_hook=messages.append, timeout=600)["content"]["status"] == "ok"
    shown = [one["content"]["data"]["text/html"] for one in messages if one["msg_type"] == "update_display_data"]
    assert any(text.startswith("<progress value=") and "Forecasting" in text for text in shown) and shown[-1] == ""
