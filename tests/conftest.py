import os
from pathlib import Path

import matplotlib as mpl
import matplotlib.pyplot as plt
import pytest

mpl.use("Agg")


@pytest.fixture(autouse=True)
def _close_figures():
    yield
    plt.close("all")


@pytest.fixture(scope="session")
def shared():
    """The folder of reference data that may not be copied into the project."""
    folder = os.environ.get("ENDOPY_DATA")
    if not folder:
        pytest.skip("ENDOPY_DATA does not name the folder of reference data")
    return Path(folder)
