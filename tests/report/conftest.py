import shutil

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import RandomForestClassifier

import endopy

SCRIPT = "</script><script>window.ran=1</script>"
IMAGE = '<img src=x onerror="window.ran=1">'
_QUIET = ["--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking"]
_QUIET += ["--disable-component-update", "--disable-sync"]


@pytest.fixture(scope="session")
def study():
    """Illness goes with `=1+1`, and with the two oddly named columns being high together."""
    rng = np.random.default_rng(0)
    ids = [f"PATIENT-{row:04}" for row in range(400)]
    X = pd.DataFrame(rng.normal(size=(400, 4)), ids, [SCRIPT, IMAGE, "=1+1", "noise"])
    ill = ((X[SCRIPT] > 0) & (X[IMAGE] > 0)) | (X["=1+1"] > 0.2)
    y = pd.Series(np.where(ill ^ (rng.random(400) < 0.05), "ill", "<b>well"), ids, name="Status & co")
    return RandomForestClassifier(20, max_depth=4, random_state=0).fit(X, y), X, y


@pytest.fixture(scope="session")
def stable(study):
    model, X, y = study
    runs = endopy.model2de_resampling(model, "rf", X, y, class_pos="ill", times=10, progress=False)
    return endopy.stability_selection(runs, alpha_error=5)


@pytest.fixture(scope="session")
def report(stable, study, tmp_path_factory):
    path = tmp_path_factory.mktemp("report") / "report.html"
    return stable.report(path, warnings=[IMAGE], validation=stable.validate(*study[1:]))


@pytest.fixture(scope="module")
def browser():
    playwright = pytest.importorskip("playwright.sync_api", reason="playwright is not installed")
    found = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)
    if not found:
        pytest.skip("Chromium is not on PATH")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=found, args=_QUIET)


@pytest.fixture
def visit(browser):
    """Opens a report offline. The test fails if the page asks for anything, complains, or runs a name."""
    context, problems = browser.new_context(offline=True), []

    def open_page(path, width=1280):
        page = context.new_page()
        page.set_viewport_size({"width": width, "height": 900})
        page.on("request", lambda request: request.url == path.as_uri() or problems.append(request.url))
        page.on("console", lambda message: problems.append(message.text))
        page.on("pageerror", problems.append)
        page.goto(path.as_uri())
        return page

    yield open_page
    assert not any(page.evaluate("window.ran") for page in context.pages)
    context.close()
    assert problems == []
