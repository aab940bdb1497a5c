"""Files saved in format 1 must always open. Mend the code when this fails, never the files."""

import json
from pathlib import Path

import numpy as np
import polars as pl
import pytest

from ssplib import load
from ssplib.files.context import read_context
from ssplib.forecast.protocol import forecast_rows

PATHS = sorted(Path(__file__).with_name("format1").glob("*.ssp"))


@pytest.mark.parametrize("path", PATHS, ids=lambda path: path.stem)
def test_a_kept_model_predicts_what_it_did(path):
    record = json.loads(path.with_suffix(".json").read_text())
    model, X = load(path, ["sklearn.dummy.DummyRegressor"]), pl.DataFrame(record["X"])
    assert [list(row) for row in model.predict(X)] == record["predictions"]
    if "forecast" in record:
        forecast = forecast_rows(model.fitted.forecast, model.fitted.encode(read_context(X, model.schema_)))
        assert forecast == pytest.approx(np.array(record["forecast"]), rel=1e-3, abs=1e-3)
