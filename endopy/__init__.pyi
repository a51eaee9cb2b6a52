from . import neural as neural
from .ensemble import ClassEnsembles as ClassEnsembles
from .ensemble import DecisionEnsemble as DecisionEnsemble
from .io.saved import load as load
from .io.tables import read_table as read_table
from .models import Forest as Forest
from .models import read_model as read_model
from .pipeline import model2de as model2de
from .pipeline import model2de_classes as model2de_classes
from .plots.alpha import plot_alpha as plot_alpha
from .plots.features import plot_features as plot_features
from .plots.network import plot_network as plot_network
from .resampling import Runs as Runs
from .resampling import model2de_cluster as model2de_cluster
from .resampling import model2de_resampling as model2de_resampling
from .resampling import pre_cluster as pre_cluster
from .selection import evaluate_alpha as evaluate_alpha
from .selection import gather as gather
from .selection import stability_selection as stability_selection
from .steps.taxa import aggregate_taxa as aggregate_taxa

__version__: str
