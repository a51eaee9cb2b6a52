"""Small problems and files that the TREPAN tests share."""

from itertools import product

import numpy as np
import pandas as pd

from endopy.data.table import Table

BITS = pd.DataFrame(product([False, True], repeat=8), columns=[f"x{i}" for i in range(1, 9)])


def three_of_five(X):
    return np.asarray(X)[:, :5].sum(axis=1) >= 3


def mixed_table(seed, rows=60, missing=0.0):
    """Two real columns, a nominal one and a Boolean one."""
    rng = np.random.default_rng(seed)
    columns = [*rng.random((2, rows)).round(1), rng.integers(0, 3, rows), rng.integers(0, 2, rows)]
    cells = np.array(columns, float).T
    cells[rng.random(cells.shape) < missing] = np.nan
    return Table(("a", "b", "pain", "smoker"), cells, {2: ("dull", "sharp", "none"), 3: (False, True)})


def patients(rows=200, seed=0):
    rng = np.random.default_rng(seed)
    return pd.DataFrame(
        {
            "age": rng.uniform(20, 80, rows),
            "dose": rng.random(rows).astype(np.float32),
            "visits": rng.choice([0, 1, 4, 9], rows),
            "pain": rng.choice(["dull", "sharp", "none"], rows),
            "site": pd.Categorical(rng.choice(["u", "v"], rows), ["v", "never", "u"]),
            "smoker": rng.random(rows) < 0.4,
        }
    )


def diagnose(X):
    signs = (X["age"] > 50).astype(int) + X["smoker"] + (X["pain"] == "sharp") + X["dose"] * (X["visits"] > 2)
    return np.where(signs >= 1.6, "ill", "well")


# The network says "ill" when two of these hold: age > 0.5, smoker, pain = sharp.
FILES = {
    "a.attr": "age R\nsmoker B\npain N dull sharp none\nstate N well ill\n",
    "a.pat": "".join(
        f"p{i} {age} {'ft'[smoker]} {pain} {'ill' if (age > 0.5) + smoker + (pain == 'sharp') > 1 else 'well'}\n"
        for i, (age, smoker, pain) in enumerate(
            product((0.1, 0.3, 0.7, 0.9), (0, 1), ("dull", "sharp", "none"))
        )
    ),
    "a.net": "definitions:\nninputs 5\nnhiddenlayers 0\nnoutputs 1\nend\n",
    "a.wgt": "10\n10\n0\n10\n0\n-15\n",
    "a.map": "pain 3  1 0 0  0 1 0  0 0 1\n",
}
LOAD = "get attributes a.attr\nget training_examples a.pat\nget network a\n"
PDP = """definitions:
nunits 8
ninputs 5
noutputs 1
end
constraints:
a positive random
end
network:
%r 7 1 5 2
% 5 2 0 2
rr
r a
%r 6 1 3 1
%r 7 1 0 1
end
biases:
%r 5 3
end
"""
