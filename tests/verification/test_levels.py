"""The quick level itself, and the rules by which a level passes or fails."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

from ssplib import InputError
from verification import levels, read_counterexample, report, verify
from verification.claims import CLAIMS
from verification.enumeration import brute, complete, merged
from verification.proofs import theorems
from verification.study import Ledger, Study

FALSE_CLAIMS = {name for name, claim in CLAIMS.items() if not claim.is_true}


def test_the_quick_level(command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    status, result, _ = command("--level", "quick", "--json", "--counterexamples", "found")
    assert [claim for claim in result["claims"] if claim["status"] == "failed"] == []
    assert status == 0 and result["passed"]
    assert {claim["name"] for claim in result["claims"]} == set(CLAIMS)
    assert {claim["method"] for claim in result["claims"]} == set(report.METHODS)
    counts = {(claim["name"], claim["cases"], claim["violations"]) for claim in result["claims"]}
    assert ("grid-regret", 3**12 * 4**5, 0) in counts
    assert ("published-sampler", 2**6 * 3 + 2**12 * 4**5, 15_360) in counts

    assert [path.name for path in tmp_path.iterdir()] == ["found"]
    replays = {path.stem: read_counterexample(path).replay() for path in Path("found").iterdir()}
    assert set(replays) == FALSE_CLAIMS and all(replay.refutes for replay in replays.values())
    assert str(replays["published-sampler"].bound) == "5/8"
    assert str(replays["searn-consistency"].regret) == "1/10"


def test_the_manual_lists_every_claim():
    manual = (Path(__file__).parents[2] / "docs" / "verification.md").read_text()
    assert [name for name in CLAIMS if f"| `{name}` |" not in manual] == []


def test_the_full_level_has_every_claim_and_covers_all_of_n_5():
    studies = levels.studies(full=True)
    assert {name for study in studies for name in study.claims} == set(CLAIMS)
    (shards,) = [study.shards for study in studies if study.check is merged.check_merged]
    assert [shard[2:] for shard in shards] == [(part, len(shards)) for part in range(len(shards))]
    groups = merged.merge_classifiers(5, brute.assignments((0, 1), 20, part=40_000, n_parts=2**17))
    assert np.bincount(groups.table, groups.count).tolist() == [48_828_125] * 8


def test_merged_shards_cover_each_case_once():
    ledger = Ledger()
    for part in range(3):
        merged.check_merged(ledger, 4, (0, 1), part, 3)
    assert ledger["grid-regret"].evaluated < ledger["grid-regret"].cases == 4_194_304


def test_single_bytes_do_not_overflow():
    extremes = brute.assignments((-2, 4), 12)  # the sums of two scenarios with the widest costs in use
    pairs = zip(complete.every_trial(4, extremes), complete.every_trial(4, extremes.astype(int)), strict=True)
    for small, wide in pairs:
        assert (complete.sampled_q(small) == complete.sampled_q(wide)).all()
        assert (small.path_bound == wide.path_bound).all() and wide.total_q.max() < 128


def broken(ledger):
    raise ZeroDivisionError("oops")


@pytest.mark.parametrize(
    ("claim", "check", "error"),
    [
        ("minimax", lambda ledger: None, "no case was checked"),
        (
            "minimax",
            lambda ledger: ledger.check("minimax", [False], "", among=np.array([False])),
            "no case was checked",
        ),
        ("minimax", lambda ledger: ledger.check("minimax", [True, False], "this one"), None),
        ("minimax", broken, "ZeroDivisionError: oops"),
        ("published-sampler", lambda ledger: ledger.check("published-sampler", True, ""), None),
    ],
)
def test_a_study_fails(command, monkeypatch, claim, check, error):
    monkeypatch.setattr(report, "_studies", lambda level: [Study("enumeration", "all", [claim], check)])
    status, result, _ = command("--json")
    assert (status, result["passed"]) == (1, False)
    assert [(entry["status"], entry["error"]) for entry in result["claims"]] == [("failed", error)]
    status, text, _ = command()
    assert status == 1 and "FAILED" in text and "1 failed" in text


def test_the_full_level_resumes_after_an_interrupt(command, monkeypatch, tmp_path):
    started = []

    def check(ledger, shard):
        started.append(shard)
        if started == [0, 1, 2]:
            raise KeyboardInterrupt
        ledger.check("minimax", True, "")

    study = Study("enumeration", "all", ["minimax"], check, [(shard,) for shard in range(4)])
    monkeypatch.setattr(report, "_studies", lambda level: [study])
    monkeypatch.setattr("ssplib.experiments.runner.cache_key", lambda value: str(hash(value)))
    monkeypatch.chdir(tmp_path)
    assert command("--level", "full")[0] == 130
    status, result, messages = command("--level", "full", "--json")
    assert (status, result["claims"][0]["cases"], started) == (0, 4, [0, 1, 2, 2, 3])
    assert "4 of 4" in messages and list(tmp_path.iterdir()) == []


def test_proofs_can_run_in_threads():
    def prove(study):
        study.check(ledger := Ledger(), *study.shards[0])
        return ledger[study.claims[0]].violations

    with ThreadPoolExecutor(4) as pool:
        assert set(pool.map(prove, 2 * theorems.STUDIES[-4:])) == {0}


def test_workers_give_the_same_report():
    claims = ["minimax", "tree-regret"]
    assert verify(claims=claims, jobs=2) == verify(claims=claims)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"level": "fast"}, "no level 'fast'"),
        ({"claims": ["regret"]}, "no claim 'regret'.*searn-consistency"),
        ({"methods": ["z3"]}, "no method 'z3'"),
        ({"claims": ["merging"], "methods": ["proof"]}, "no study checks"),
    ],
)
def test_bad_choices_are_refused(arguments, message):
    with pytest.raises(InputError, match=message):
        verify(**arguments)
