from .aln import ALN as ALN
from .rebc import Rebc as Rebc
from .trepan import Trepan as Trepan
