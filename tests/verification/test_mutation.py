"""The mutation run's own machinery. The run itself is `make mutation`."""

from dataclasses import replace

import pytest

pytest.importorskip("mutmut")

from mutation.mutants import mutants
from mutation.trials import SURVIVED, VIOLATION, _traced, outcome
from verification.enumeration import sets
from verification.study import Study

MODULE = "ssplib.sets.set_select"


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_a_mutant_is_killed_only_by_a_shard_that_notices_it():
    study = Study("enumeration", "", ["top-k-shortcut"], sets.check_top_actions)
    shards = [_traced(study, (3, (0, 1)), [MODULE])]
    (wrong,) = [each for each in mutants(MODULE, "top_actions") if each.change.endswith("best] = +np.inf")]
    assert outcome(shards, wrong) == VIOLATION
    assert outcome(shards, replace(wrong, replacement=wrong.node)) == SURVIVED
    assert not shards[0].reaches(next(mutants(MODULE, "first_allowed")))


def test_a_scope_that_names_no_function_is_refused():
    with pytest.raises(LookupError, match="no function -gone"):
        list(mutants(MODULE, "* -gone"))
