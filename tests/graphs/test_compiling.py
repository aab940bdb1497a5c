"""A compiled function answers whatever has happened to numba's cache."""

import runpy

import pytest

MODULE = "from ssplib.compiling import compiled\n\n@compiled\ndef double(x):\n    return 2 * x\n"


@pytest.mark.parametrize("suffix", ["nbi", "nbc"])
@pytest.mark.parametrize("damage", ["empty", "unwritable"])
def test_a_damaged_cache(tmp_path, monkeypatch, suffix, damage):
    monkeypatch.setattr("numba.config.CACHE_DIR", "")
    (module := tmp_path / "module.py").write_text(MODULE)
    assert runpy.run_path(str(module), run_name="__main__")["double"](2) == 4
    [path] = tmp_path.rglob(f"*.{suffix}")
    path.unlink()
    path.touch() if damage == "empty" else path.mkdir()
    assert runpy.run_path(str(module), run_name="__main__")["double"](3) == 6
    assert damage == "unwritable" or path.stat().st_size > 0
