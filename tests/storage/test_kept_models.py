"""Files saved in a released format must always open. Mend the code when this fails, never the files."""

import json
import re
from pathlib import Path
from zipfile import ZipFile

import numpy as np
import polars as pl
import pytest

from ssplib import InputError, evaluate_sets, load
from ssplib.cli import main
from ssplib.files.context import read_context
from ssplib.forecast.protocol import forecast_rows
from ssplib.storage.archive import FORMAT
from ssplib.storage.saved import BY_TAG, ORACLES

FOLDER = Path(__file__).parent
PATHS = sorted(FOLDER.glob("format*/*.ssp"))
TRUSTED = ["sklearn.dummy.DummyRegressor", "sklearn.linear_model._ridge.Ridge"]
KEPT_IN_FORMAT_1 = {"format 1 sketch", "format 1 fingerprint", "products", "weighted-words"}


def kept(from_the_command):
    paths = [path for path in PATHS if path.stem.startswith("command") == from_the_command]
    return pytest.mark.parametrize("path", paths, ids=lambda path: f"{path.parent.name}-{path.stem}")


def as_it_is_and_saved_again(path, folder):
    load(path, TRUSTED).save(folder / "again.ssp")
    return path, folder / "again.ssp"


def assert_agrees(answer, record):
    for key, expected in record["answer"].items():
        if key in ("scores", "eta", "low", "high"):
            # A format 1 score is now kept within the rewards seen.
            assert np.array(answer[key], float) == pytest.approx(
                np.array(expected, float), abs=5e-3, rel=1e-4
            )
        else:
            assert answer[key] == expected


def test_a_file_is_kept_of_every_type_that_can_be_saved():
    trees = "".join(
        ZipFile(path).read("model.json").decode() for path in FOLDER.glob(f"format{FORMAT}/*.ssp")
    )
    kept_tags = set(re.findall(r'\["object","([^"]+)"', trees))
    assert {*BY_TAG, *ORACLES} - kept_tags - KEPT_IN_FORMAT_1 == set()


@kept(from_the_command=False)
def test_a_kept_model_predicts_what_it_did(path, tmp_path):
    record = json.loads(path.with_suffix(".json").read_text())
    for each in as_it_is_and_saved_again(path, tmp_path):
        model = load(each, TRUSTED)
        if "answer" in record:
            decisions = model.decide(record["requests"])
            assert_agrees(decisions.to_json(**{"scores": True} if "sets" in record["answer"] else {}), record)
            continue
        X = pl.DataFrame(record["X"])
        assert [list(row) for row in model.predict(X)] == record["predictions"]
        if "forecast" in record:
            forecast = forecast_rows(
                model.fitted.forecast, model.fitted.encode(read_context(X, model.schema_))
            )
            assert forecast == pytest.approx(np.array(record["forecast"]), rel=1e-3, abs=1e-3)


@kept(from_the_command=True)
def test_the_command_answers_what_it_did(path, tmp_path, capsys):
    record = json.loads(path.with_suffix(".json").read_text())
    (asked := tmp_path / f"asked.{record['extension']}").write_text(record["asked"])
    for each in as_it_is_and_saved_again(path, tmp_path):
        with pytest.raises(SystemExit) as stop:
            main(
                [
                    record["job"],
                    "predict",
                    str(each),
                    str(asked),
                    "--json",
                    *["--scores"] * (record["job"] == "select"),
                ]
            )
        out, err = capsys.readouterr()
        assert stop.value.code == 0, err
        assert_agrees(json.loads(out), record)


@pytest.mark.parametrize(
    "path", sorted(FOLDER.glob("format*/command-shop.ssp")), ids=lambda path: path.parent.name
)
def test_a_kept_model_still_knows_its_training_rows(path, tmp_path):
    lines = json.loads(path.with_suffix(".json").read_text())["log"].splitlines(keepends=True)
    (tmp_path / "part.csv").write_text("".join(lines[:401]))
    with pytest.raises(InputError, match="trained on"):
        evaluate_sets(load(path), tmp_path / "part.csv")
