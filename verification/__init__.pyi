from . import strategies as strategies
from .auditing import audit as audit
from .counterexamples import read_counterexample as read_counterexample
from .forecaster_check import ForecasterError as ForecasterError
from .forecaster_check import check_forecaster as check_forecaster
from .oracle_check import OracleError as OracleError
from .oracle_check import check_oracle as check_oracle
from .report import verify as verify
