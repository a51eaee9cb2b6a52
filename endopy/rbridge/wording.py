"""Messages as a user of R would write their names and calls."""

import re

from endopy.method.keywords import R_NAMES

_WORDS = {ours: theirs for theirs, ours in R_NAMES.items() if "_" in ours}
_WORDS |= {"True": "TRUE", "False": "FALSE", "None": "NULL", "evaluate_alpha": "evaluateAlpha"}
# A word in quotes is the user's own.
_WORD = re.compile(rf"(?<!')\b({'|'.join(_WORDS)})\b(?!')")
_PHRASES = {
    "^k must": "K must",
    "^toward takes": "classPos takes",
    r"\(see associations\)": "(see getAssociations)",
    r"adjust=sheet\[\['age', 'sex'\]\]": 'adjust = sheet[c("age", "sex")]',
    r"pandas\.Categorical\(values, categories=\[\.\.\.\]\)": "factor(values, levels = c(...))",
    r'features=model2de\(\.\.\.\)\.features\["feature"\]': "features = subset(getAssociations(de), supported)$feature",
}


def with_r_calls(text: str) -> str:
    """`text` with the calls that it advises written in R."""
    for ours, theirs in _PHRASES.items():
        text = re.sub(ours, theirs, text)
    return text


def in_r_words(text: str) -> str:
    """As `with_r_calls`, and with R's names of arguments and constants."""
    return _WORD.sub(lambda match: _WORDS[match[0]], with_r_calls(text))
