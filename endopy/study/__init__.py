"""A study from its files to its results: the work behind `endopy run`."""

from endopy.study.analysis import Findings, analyse
from endopy.study.options import Study
from endopy.study.output import run
from endopy.study.summary import summarise
from endopy.study.taxa import PreparedTaxa, prepare_taxa

__all__ = ["Findings", "PreparedTaxa", "Study", "analyse", "prepare_taxa", "run", "summarise"]
