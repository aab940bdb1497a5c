"""`python -m mutation`: run the verifier against mutants, and print the survivors and the share killed."""

import argparse
import gc
from collections import Counter
from dataclasses import replace
from pathlib import Path

from .mutants import mutants
from .scope import SCOPE
from .trials import SURVIVED, outcome, traced_shards

TARGET = 0.95


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m mutation", description=__doc__)
    parser.add_argument("only", nargs="*", help="modules or mutants' keys; all by default")
    parser.add_argument("--start", type=int, default=0, help="skip so many of the shuffled mutants")
    parser.add_argument("--count", type=int, help="run so many; all by default")
    options = parser.parse_args()
    listed = Path(__file__).with_name("equivalent.txt").read_text(encoding="utf-8").splitlines()
    equivalent = {line.split()[0] for line in listed if line.startswith("  ")}

    # The keys are hashes, so their order is a shuffle that stays as it is when other code changes.
    every = sorted((each for part in SCOPE.items() for each in mutants(*part)), key=lambda each: each.key)
    chosen = [each for each in every if not options.only or {each.module, each.key} & {*options.only}]
    chosen, shards, counts = chosen[options.start :][: options.count], traced_shards(SCOPE), Counter[str]()
    gc.freeze()  # or each fork's collector would copy the whole heap
    controls = {(each.module, each.function): replace(each, replacement=each.node) for each in every}
    if (result := outcome(shards, *controls.values())) != SURVIVED:
        raise RuntimeError(f"unchanged code ends in {result}, so no kill would mean anything")
    print(f"{len(chosen):,} of {len(every):,} mutants", flush=True)
    for mutant in chosen:
        result = outcome(shards, mutant)
        result = "equivalent" if result == SURVIVED and mutant.key in equivalent else result
        counts[result] += 1
        change = f": {mutant.change}" if result == SURVIVED else ""
        print(f"{mutant.key} {result:16} {mutant.module}.{mutant.function}{change}", flush=True)
    changing = counts.total() - counts["equivalent"]
    killed = changing - counts[SURVIVED]
    print(f"{dict(counts)}\nKilled {killed} of the {changing} that are not listed as equivalent.")
    return int(killed < TARGET * changing)


if __name__ == "__main__":
    raise SystemExit(main())
