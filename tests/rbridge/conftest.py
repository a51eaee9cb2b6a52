import os

import pytest

from endopy.rbridge import session


@pytest.fixture(scope="session")
def r():
    """rpy2's high-level interface. With ENDOPY_NEEDS_R set, its absence is a failure."""
    try:
        session.embedded()
    except ImportError as error:
        (pytest.fail if os.environ.get("ENDOPY_NEEDS_R") else pytest.skip)(str(error))
    from rpy2 import robjects

    return robjects.r


@pytest.fixture(scope="session")
def endor():
    try:
        session.require_endor()
    except ImportError as error:
        pytest.skip(str(error))
