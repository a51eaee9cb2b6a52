import os
import shutil

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.tree import DecisionTreeClassifier

import endopy
from endopy.report import Cohorts, Score

SCRIPT = "</script><script>window.ran=1</script>"
IMAGE = '<img src=x onerror="window.ran=1">'
PARVULA, GENUS, LONG = "s_Veillonella_parvula", "g_Veillonella", "s_Megasphaera_micronuciformis"
TAXA = [
    PARVULA,
    GENUS,
    LONG,
    "s_Thermoanaerobacterium_thermosaccharolyticum_subsp_longissimum_DSM_571",
    "s_Clostridium_sp_ASF356",
    "g_unnamed_Erysipelotrichaceae",
    *(f"s_Lachnoanaerobaculum_{epithet}" for epithet in ("saburreum", "orale", "umeaense", "gingivalis")),
]
_QUIET = ["--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking"]
_QUIET += ["--disable-component-update", "--disable-sync"]


@pytest.fixture(scope="session")
def study():
    """Illness goes with two taxa, of which one makes up its genus, with the lack of a third, and with the two
    oddly named columns being high together."""
    rng = np.random.default_rng(0)
    ids = [f"PATIENT-{row:04}" for row in range(600)]
    X = pd.DataFrame(
        10 ** rng.uniform(-5, -1, (600, len(TAXA))) * (rng.random((600, len(TAXA))) < 0.6), ids, TAXA
    )
    X[GENUS] = X[PARVULA] * rng.uniform(1, 3, 600)
    X[[SCRIPT, IMAGE]] = rng.normal(size=(600, 2))
    odds = 3 * (X[PARVULA] > 0.001) + 2 * (X[LONG] > 0) - 2 * (X[TAXA[3]] > 0)
    odds += 5 * ((X[SCRIPT] > 0) & (X[IMAGE] > 0)) - 2
    y = pd.Series(
        np.where(odds > rng.logistic(size=600) / 2, "Cirrhosis", "<b>well"), ids, name="Status & co"
    )
    return RandomForestClassifier(12, max_depth=4, random_state=0).fit(X, y), X, y


@pytest.fixture(scope="session")
def stable(study):
    model, X, y = study
    runs = endopy.model2de_resampling(model, "rf", X, y, class_pos="Cirrhosis", times=10, progress=False)
    return endopy.stability_selection(runs, alpha_error=10)


@pytest.fixture(scope="session")
def score(study):
    model, X, y = study
    arrays = {"observed": y == "Cirrhosis", "predicted": model.predict_proba(X)[:, 1]}
    linear = Score("AUC", 0.85, 0.5, "", False, name="penalised linear model", **arrays)
    more = {"low": 0.87, "high": 0.95, "name": "random forest", "beside": [linear]}
    return Score("AUC", 0.912, 0.5, "5-fold cross-validation", False, 0.001, **more, **arrays)


@pytest.fixture(scope="session")
def cohorts(score):
    effects = pd.DataFrame({"cohort": ["North", IMAGE, "Tiny"], "n": [300, 297, 3], "effect": [1, 2, 3.5]})
    effects = pd.concat(effects.assign(feature=name) for name in (PARVULA, GENUS, LONG))
    effects = effects.assign(effect_low=effects["effect"] - 0.5, effect_high=effects["effect"] + 0.5)
    spread = pd.DataFrame({"feature": [PARVULA, GENUS, LONG], "i2": 0.62, "p_value": 0.03})
    return Cohorts("site", effects, spread, [Score("AUC", 0.8, 0.5, "", False, name="North")])


@pytest.fixture(scope="session")
def report(stable, study, score, cohorts, tmp_path_factory):
    path = tmp_path_factory.mktemp("report") / "report.html"
    context = {"warnings": [IMAGE], "validation": stable.validate(*study[1:]), "screened": ["age"]}
    return stable.report(path, score=score, cohorts=cohorts, **context)


@pytest.fixture(scope="session")
def regression():
    """`strong` moves the target by 7, and `weak` by 1."""
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.random((400, 2)) < 0.5, columns=["strong", "weak"]).astype(float)
    y = (7 * X["strong"] + X["weak"] + rng.normal(size=400) / 5).rename("weight")
    return endopy.model2de(
        RandomForestRegressor(3, random_state=0).fit(X, y), "rf", X, y, filter=False, prune=False
    )


@pytest.fixture(scope="session")
def noise(study):
    X, y = study[1], np.arange(600) % 2
    return endopy.model2de(DecisionTreeClassifier(max_depth=4, random_state=0).fit(X, y), "auto", X, y)


@pytest.fixture(scope="module")
def browser():
    """Chromium, or Firefox if ENDOPY_BROWSER says so. Firefox ESR 153 needs playwright 1.62."""
    playwright = pytest.importorskip("playwright.sync_api", reason="playwright is not installed")
    firefox = os.environ.get("ENDOPY_BROWSER") == "firefox"
    programs = ["firefox-esr", "firefox"] if firefox else ["chromium", "chromium-browser", "google-chrome"]
    if not (found := next(filter(None, map(shutil.which, programs)), None)):
        pytest.skip(f"{programs[0]} is not on PATH")
    with playwright.sync_playwright() as driver:
        if firefox:
            # playwright loses track of a page that comes back from Firefox's cache of whole pages.
            uncached = {"browser.sessionhistory.max_total_viewers": 0}
            yield driver.firefox.launch(
                executable_path=found, channel="moz-firefox", firefox_user_prefs=uncached
            )
        else:
            yield driver.chromium.launch(executable_path=found, args=_QUIET)


@pytest.fixture
def visit(browser):
    """Opens a report. The test fails if the page asks for anything, complains, or runs a name."""
    contexts, problems = [], []

    def open_page(path, width=1280, **options):
        contexts.append(browser.new_context(viewport={"width": width, "height": 800}, **options))
        page = contexts[-1].new_page()
        own = (path.as_uri(), "about:blank")
        page.on("request", lambda request: request.url in own or problems.append(request.url))
        page.on("console", lambda message: problems.append(message.text))
        page.on("pageerror", lambda error: problems.append(error.message))
        page.goto(path.as_uri())
        return page

    yield open_page
    assert not any(page.evaluate("window.ran") for context in contexts for page in context.pages)
    for context in contexts:
        context.close()
    assert problems == []
