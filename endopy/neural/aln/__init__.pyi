from .dtree import DTree as DTree
from .estimator import ALN as ALN
from .shell import run_shell as run_shell
