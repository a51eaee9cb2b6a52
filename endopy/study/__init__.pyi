from .analysis import Findings as Findings
from .analysis import analyse as analyse
from .options import Study as Study
from .output import run as run
from .summary import summarise as summarise
from .taxa import PreparedTaxa as PreparedTaxa
from .taxa import prepare_taxa as prepare_taxa
