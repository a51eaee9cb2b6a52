"""Where kernels cannot be cached, and what a long wait shows."""

import time

from numba.core import caching

from endopy._utils import jit, workers


def test_a_kernel_runs_where_no_cache_can_be_written(monkeypatch):
    monkeypatch.setattr(caching.CacheImpl, "_locator_classes", [])

    def double(x):
        return 2 * x

    compiled = jit.bare_kernel(double)
    assert (compiled(4), compiled.stats.cache_path) == (8, None)


def test_a_long_wait_is_shown_in_a_terminal_only(monkeypatch, capsys):
    monkeypatch.setattr(workers, "_SECONDS_BEFORE_PROGRESS", 0.01)
    monkeypatch.setattr(workers, "_SECONDS_A_TICK", 0.02)
    for terminal in False, True:
        monkeypatch.setattr("sys.stderr.isatty", lambda terminal=terminal: terminal)
        with workers.Workers(progress="auto").waiting("Testing the features"):
            time.sleep(0.3)
        assert ("Testing the features" in capsys.readouterr().err) == terminal
