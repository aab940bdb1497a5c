import contextlib
import hashlib
import json
import pkgutil
import re
import sys
import zipfile
from dataclasses import make_dataclass

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from lightgbm import LGBMRegressor
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler

import oracles
from ssplib import InputError, PathGrid, SetSelect, load
from ssplib.errors import ModelFileError
from ssplib.storage import archive, saved
from ssplib.storage.archive import save
from ssplib.storage.codec import Encoder

GRAPH = nx.DiGraph([(0, "0"), (0, "007"), ("0", "007"), ("0", (1, 2)), ("007", "0"), ("007", (1, 2))])
RANDOM = np.random.default_rng(0)
LEVEL = RANDOM.integers(0, 5, 240) - 2.0
X = pd.DataFrame(
    {
        "level": LEVEL,
        "sky": np.where(LEVEL > 0, "rain", "sun"),
        "day": pd.date_range("2020-01-01", periods=240, freq="h"),
        "lag@007->0": RANDOM.choice([1.0, 2.0, np.nan], 240),
    }
)
COSTS = 4 + np.sin(np.outer(LEVEL, [1, -1, 2, 3, -2, 1])) * 3 + RANDOM.random((240, 6))


class FirstAllowed:
    def fit(self, problem):
        self.rows_ = len(problem.allowed)

    def predict(self, query):
        return oracles.cheapest(np.zeros(query.allowed.shape), query.allowed)


def router(**options):
    return PathGrid(GRAPH, 0, (1, 2), **options).fit(X, COSTS)


def selector(**options):
    shown = np.random.default_rng(0).integers(0, 6, (240, 1))
    return SetSelect(2, **options).fit(
        X, np.take_along_axis(COSTS, shown, 1), shown, np.full((240, 1), 1 / 6)
    )


@pytest.mark.parametrize("forecaster", ["auto", None])
@pytest.mark.parametrize(
    "oracle", ["Guided", "ExactLP", "Regression", "FilterTree", "FilterOffsetTree", "AllPairs"]
)
@pytest.mark.parametrize("fit", [router, selector])
def test_built_in_models_need_no_trust(fit, oracle, forecaster, tmp_path):
    model = fit(oracle=getattr(oracles, oracle)(), forecaster=forecaster)
    expected, encoder = model.predict(X), Encoder()
    encoder.encode(model.fitted)
    assert {type(item) for item in encoder.foreign} == set(), "mark these @saved"
    model.save(tmp_path / "model.ssp")
    loaded = load(tmp_path / "model.ssp")
    assert repr(loaded.predict(X)) == repr(expected)
    assert (loaded.summary(), loaded.schema_.columns) == (model.summary(), model.schema_.columns)
    assert type(loaded.oracle) is type(model.oracle)


def read(path):
    return archive.load(path, (), {})


def test_every_learned_attribute_of_an_oracle_is_saved():
    problem = oracles.Problem(context=COSTS, allowed=COSTS > 0, costs=COSTS, weights=np.ones(len(COSTS)))
    for place, _ in saved.ORACLES.values():
        if hasattr(kind := pkgutil.resolve_name(place), "__dataclass_fields__"):
            continue
        assert set(vars(oracle := kind().fit(problem))) == set(saved.stored_as(oracle).attributes.values())


def test_a_class_and_its_fields_can_be_renamed(tmp_path, monkeypatch):
    def declare(name, *fields):
        monkeypatch.setattr(saved, "BY_TAG", {})
        monkeypatch.setattr(saved, "BY_TYPE", {})
        return saved.saved("point", " ".join("xyz"[: len(fields)]))(make_dataclass(name, fields))

    save(declare("Point", "east", "north")(1, 2), tmp_path / "point.ssp")
    renamed = declare("Place", "longitude", "latitude", ("height", int, 0))
    assert read(tmp_path / "point.ssp") == renamed(1, 2, 0)


@pytest.mark.parametrize(
    ("options", "trusted"),
    [
        ({"oracle": FirstAllowed(), "forecaster": None}, [FirstAllowed]),
        ({"forecaster": Ridge()}, [Ridge]),
        (
            {"oracle": oracles.FilterTree(make_pipeline(StandardScaler(), LogisticRegression()))},
            ["sklearn.pipeline.Pipeline"],
        ),
        (
            {"oracle": oracles.Regression(LGBMRegressor(n_estimators=3, verbose=-1, n_jobs=1))},
            [LGBMRegressor, "lightgbm.basic.Booster"],
        ),
    ],
)
def test_foreign_types_load_only_when_named(options, trusted, tmp_path):
    model, path = router(**options), tmp_path / "model.ssp"
    model.save(path)
    with pytest.raises(ModelFileError, match=rf"trusted=\[.*{getattr(trusted[0], '__name__', trusted[0])}"):
        load(path, trusted[1:])
    assert load(path, trusted).predict(X) == model.predict(X)


def test_trust_cannot_be_given_wholesale(tmp_path):
    with pytest.raises(InputError, match="list of types"):
        load(tmp_path / "model.ssp", trusted=True)


def test_what_could_not_be_loaded_is_not_saved(path):
    with pytest.raises(InputError, match="cannot save"):
        save(FunctionTransformer(lambda x: x), path)
    assert read(path)["slopes"].tolist() == [0, 1, 2]


@pytest.fixture
def path(tmp_path):
    save({"slopes": np.arange(3.0)}, tmp_path / "small.ssp")
    return tmp_path / "small.ssp"


def rewrite(path, name, content, *, reseal=False):
    with zipfile.ZipFile(path) as packed:
        members = {member: packed.read(member) for member in packed.namelist()} | {name: content}
    if reseal:
        manifest = json.loads(members["manifest.json"])
        manifest["sha256"][name] = hashlib.sha256(content).hexdigest()
        members["manifest.json"] = json.dumps(manifest)
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as packed:
        for member, data in members.items():
            packed.writestr(member, data)


def test_a_cut_or_a_flipped_bit_never_gives_another_model(path):
    whole = path.read_bytes()
    for place in range(0, len(whole), 3):
        path.write_bytes(whole[:place])
        with pytest.raises(ModelFileError, match="damaged"):
            load(path)
        path.write_bytes(whole[:place] + bytes([whole[place] ^ 16]) + whole[place + 1 :])
        try:
            loaded = read(path)
        except ModelFileError:
            continue
        assert repr(loaded) == repr({"slopes": np.arange(3.0)})


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("arrays.bin", bytes(24), "altered"),
        ("extra.py", b"", "altered"),
        ("manifest.json", b'{"format": 3}', "format 3, from a newer version"),
        ("arrays.bin", 2**25, "unpacks to 33,55"),
    ],
)
def test_altered_newer_and_oversized_files_are_refused(path, name, content, message):
    rewrite(path, name, bytes(content))
    with pytest.raises(ModelFileError, match=message):
        load(path)


@pytest.mark.parametrize(
    "tree",
    [
        ["object", "this.s", ["dict"]],
        ["array", "|O", [3], "C"],
        ["array", "<f8", [10**6, 10**6], "C"],
        ["foreign", 0],
        ["import", "this"],
    ],
)
def test_a_resealed_file_still_reaches_only_the_table_and_its_own_bytes(path, tree):
    rewrite(path, "model.json", json.dumps(tree).encode(), reseal=True)
    with pytest.raises(ModelFileError, match="damaged"):
        load(path)
    assert "this" not in sys.modules


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(ModelFileError, match=r"absent\.ssp: No such file"):
        load(tmp_path / "absent.ssp")


@given(st.data())
def test_any_edit_of_a_models_tree_gives_a_model_or_a_clear_error(tmp_path_factory, small_model, data):
    path = tmp_path_factory.mktemp("edited") / "model.ssp"
    small_model.save(path)
    with zipfile.ZipFile(path) as packed:
        tokens = re.split(r"([\[\],])", packed.read("model.json").decode())
    tokens[data.draw(st.integers(0, len(tokens) - 1))] = data.draw(
        st.sampled_from(["null", "-1", '"x"', "[]", "1e99", ""])
    )
    rewrite(path, "model.json", "".join(tokens).encode(), reseal=True)
    with contextlib.suppress(InputError):
        assert isinstance(load(path), PathGrid)


@pytest.fixture(scope="module")
def small_model():
    return router()
