"""Files saved in a released format must always open. Mend the code when this fails, never the files."""

import json
from pathlib import Path

import numpy as np
import polars as pl
import pytest

from ssplib import InputError, evaluate_sets, load
from ssplib.cli import main
from ssplib.files.context import read_context
from ssplib.forecast.protocol import forecast_rows

FOLDER = Path(__file__).parent
PATHS = sorted(FOLDER.glob("format*/*.ssp"))
TRUSTED = ["sklearn.dummy.DummyRegressor"]


def kept(from_the_command):
    paths = [path for path in PATHS if path.stem.startswith("command") == from_the_command]
    return pytest.mark.parametrize("path", paths, ids=lambda path: f"{path.parent.name}-{path.stem}")


def as_it_is_and_saved_again(path, folder):
    load(path, TRUSTED).save(folder / "again.ssp")
    return path, folder / "again.ssp"


@kept(from_the_command=False)
def test_a_kept_model_predicts_what_it_did(path, tmp_path):
    record = json.loads(path.with_suffix(".json").read_text())
    for each in as_it_is_and_saved_again(path, tmp_path):
        model, X = load(each, TRUSTED), pl.DataFrame(record["X"])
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
        for key, expected in record["answer"].items():
            found = json.loads(out)[key]
            if key in ("scores", "eta", "low", "high"):
                # A score is kept within the rewards seen.
                found, expected = np.array(found, float), pytest.approx(np.array(expected, float), abs=5e-3)
            assert found == expected


@pytest.mark.parametrize(
    "path", sorted(FOLDER.glob("format*/command-shop.ssp")), ids=lambda path: path.parent.name
)
def test_a_kept_model_still_knows_its_training_rows(path, tmp_path):
    lines = json.loads(path.with_suffix(".json").read_text())["log"].splitlines(keepends=True)
    (tmp_path / "part.csv").write_text("".join(lines[:401]))
    with pytest.raises(InputError, match="trained on"):
        evaluate_sets(load(path), tmp_path / "part.csv")
