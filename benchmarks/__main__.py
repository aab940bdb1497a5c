"""`python -m benchmarks [SUITE...] --data FOLDER`: print each suite's tables, and keep them as JSON."""

import os

# Every method gets one thread. This has to be settled before NumPy loads.
os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", POLARS_MAX_THREADS="1", TQDM_DISABLE="1")

import argparse
import json
import pkgutil
import sys
from pathlib import Path

# Each suite's function, and whether it reads the public data sets.
SUITES = {
    "grids": ("grids:against_regression", False),
    "pyepo": ("grids:against_pyepo", False),
    "grid-ablation": ("grids:ablation", False),
    "roads": ("roads:random_pairs", True),
    "quebec": ("trips:quebec", True),
    "tidal-city": ("trips:city", True),
    "fleet": ("trips:fleet", False),
    "cities": ("scale:cities", True),
    "route-shapes": ("scale:route_shapes", False),
    "hierarchy": ("hierarchy:sydney", True),
    "route-corrections": ("route_corrections:small_forecasters", False),
    "corrected-city": ("route_corrections:corrected_chicago", True),
    "sets": ("labels:against_peers", True),
    "set-speed": ("labels:speed", True),
    "small-logs": ("labels:small_logs", True),
    "set-ablation": ("labels:ablation", True),
    "member-ablation": ("members:ablation", True),
    "hidden-context": ("corrections:hidden_context", False),
    "shops": ("shops:against_lightgbm", False),
    "ratings": ("ratings:against_peers", True),
    "large-ratings": ("ratings:large_log", False),
    "documents": ("ratings:unseen_documents", True),
    "loop": ("loop:ten_weeks", False),
    "serving": ("serving:one_request", False),
    "million-items": ("serving:million_items", False),
    "catalogues": ("scale:catalogues", False),
    "coverage": ("coverage:intervals", False),
    "features": ("features:everything", False),
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument(
        "suites", nargs="*", help=f"any of {', '.join(SUITES)}, or module:function; all by default"
    )
    parser.add_argument("--data", type=Path, help="the folder of public data sets")
    parser.add_argument("--output", type=Path, default=Path("benchmark-results"))
    options = parser.parse_args()
    if unknown := {name for name in options.suites if ":" not in name} - set(SUITES):
        parser.error(f"no such suite: {', '.join(sorted(unknown))}")
    options.output.mkdir(parents=True, exist_ok=True)
    for name in options.suites or SUITES:
        place, needs_data = SUITES.get(name, (name, False))
        if needs_data and options.data is None:
            print(f"Skipping {name}: it needs --data.", file=sys.stderr)
            continue
        tables = list(pkgutil.resolve_name(f"benchmarks.{place}")(options.data))
        print(*(table.markdown() for table in tables), sep="\n", flush=True)
        (options.output / f"{name}.json").write_text(json.dumps([vars(table) for table in tables]))
    pkgutil.resolve_name("benchmarks.plot:draw")(options.output)


if __name__ == "__main__":
    main()
