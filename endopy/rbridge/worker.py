"""The program of the process in which rpy2 runs endoR. It answers each job on its input with R's bytes.

It imports nothing else before R: NumPy would load the system's C++ library, which may be too old for R.
"""

import os
import pickle
import sys
from pathlib import Path
from typing import Any


def serve() -> None:
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    from rpy2 import rinterface

    rinterface.initr()
    # The wheel holds a copy of the file; a checkout has the original.
    here = Path(__file__)
    script = here.with_name("bridge.R")
    script = script if script.exists() else here.parents[2] / "R" / "inst" / "bridge.R"
    bridge: Any = rinterface.evalr(script.read_text("utf-8"))
    import numpy as np

    while sys.stdin.buffer.peek(1):  # type: ignore[union-attr]
        answer = bridge(rinterface.ByteSexpVector(pickle.load(sys.stdin.buffer)))
        pickle.dump(np.asarray(answer).tobytes(), answers)
        answers.flush()


if __name__ == "__main__":
    serve()
