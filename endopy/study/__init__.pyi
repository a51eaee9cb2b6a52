from .analysis import analyse as analyse
from .findings import Findings as Findings
from .options import Study as Study
from .output import run as run
from .summary import summarise as summarise
from .taxa import PreparedTaxa as PreparedTaxa
from .taxa import prepare_taxa as prepare_taxa
