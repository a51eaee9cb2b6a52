from .compare import compare_with_r as compare_with_r
from .comparison import Comparison as Comparison
from .imported import from_r as from_r
from .layout import to_r as to_r
from .layout import write_rds as write_rds
