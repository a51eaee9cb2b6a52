from .estimator import Trepan as Trepan
from .export import write_mlp as write_mlp
from .feedforward import read_network as read_network
