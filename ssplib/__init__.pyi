from .errors import InputError as InputError
from .exact.instance import Context as Context
from .exact.instance import Scenario as Scenario
from .exact.instance_files import read_instance as read_instance
from .exact.path import solve_path as solve_path
from .exact.route_instance import RouteInstance as RouteInstance
from .exact.set import solve_set as solve_set
from .exact.set_instance import SetInstance as SetInstance
from .experiments.comparison import compare as compare
from .files.graphs.opening import read_graph as read_graph
from .files.logs import read_log as read_log
from .files.observations import read_observations as read_observations
from .graphs.plot import plot_routes as plot_routes
from .loading import load as load
from .routes.estimator import PathGrid as PathGrid
from .routes.evaluation import evaluate_routes as evaluate_routes
from .sets.estimator import SetSelect as SetSelect
from .sets.evaluation import evaluate_sets as evaluate_sets

__version__: str
