"""Print what `benchmarks.accuracy` measured: python -m benchmarks.accuracy_tables OUT

Each ablation is compared with its model, and RAWX with LOGX, over the seeds that both have.
"""

import json
import sys
from collections import defaultdict
from pathlib import Path

import numpy as np
import pandas as pd

from rawsed.report.comparisons import with_seeds_redrawn
from rawsed.report.results import interval


def difference(first, second, metric):
    seeds = sorted(first.keys() & second.keys())
    value = np.mean([first[seed][metric] - second[seed][metric] for seed in seeds])
    samples = [np.subtract(first[seed]["samples"][metric], second[seed]["samples"][metric]) for seed in seeds]
    low, high = interval(with_seeds_redrawn(np.array(samples)))
    return f"{metric} {value:+.3f} [{low:+.3f}, {high:+.3f}] over {len(seeds)} seeds"


def main(folder):
    systems = defaultdict(dict)
    for run in (json.loads(path.read_text()) for path in sorted(Path(folder).glob("*.json"))):
        systems[run["split"], run["length"], run["model"], run["ablation"]][run["seed"]] = run["results"]
    for (split, length, model, ablation), by_seed in systems.items():
        print(f"\n{model} {ablation or 'as shipped'}, {length}, on {split}")
        table = pd.DataFrame(by_seed).drop("samples").astype(float)
        print(table.assign(mean=table.mean(axis=1), std=table.std(axis=1)).round(3).to_string())
        other = model if ablation else "LOGX"
        baseline = systems.get((split, length, other, None), {})
        if baseline is not by_seed and baseline.keys() & by_seed.keys():
            print(f"Minus {other}:", "; ".join(difference(by_seed, baseline, name) for name in ("psds1", "event_f1")))


if __name__ == "__main__":
    main(*sys.argv[1:])
