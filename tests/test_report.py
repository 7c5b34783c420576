import json

import numpy as np
import pytest

from rawsed.models.registry import find_model
from rawsed.report.comparisons import ALL_PAIRS, METRICS, compare
from rawsed.report.results import Run, gather_results

CLIP_NOISE = np.random.default_rng(0).normal(0, 0.1, 400)  # the same for every run, as the clips are


def run(folder, model, value, seed=0, own_noise=0.001):
    name = f"{model}-f256-e40-s{seed}"
    samples = value + CLIP_NOISE + np.random.default_rng([seed, len(list(folder.iterdir()))]).normal(0, own_noise, 400)
    details = {"bootstrap": dict.fromkeys(METRICS, samples.tolist())}
    content = {"metrics": {"unfiltered": dict.fromkeys(METRICS, value)}, "details": {"unfiltered": details}}
    (folder / name).write_text(json.dumps(content))
    partners = find_model(model).partners
    return Run(name, model, 256, 40, seed, None, "thesis", partners, None, {}, "", None, str(folder / name))


def verdicts(runs):
    table = compare(runs)
    return dict(table[(table.pair == ALL_PAIRS) & (table.metric == METRICS[0])][["question", "verdict"]].to_numpy())


def test_pairing_finds_a_difference_smaller_than_each_runs_interval(tmp_path):
    runs = [run(tmp_path, "RAW2D", 0.50), run(tmp_path, "LOG2D", 0.52), run(tmp_path, "LOG1D", 0.51, own_noise=0.05)]
    assert verdicts(runs) == {"Raw against log-mel": "log-mel input is ahead", "1D against 2D": "no clear difference"}
    first = gather_results(runs).iloc[0]
    assert (first.low, first.high) == pytest.approx((0.3, 0.7), abs=0.03)


def test_seeds_that_disagree_widen_the_interval(tmp_path):
    raw = [run(tmp_path, "RAW2D", value, seed) for seed, value in enumerate((0.6, 0.58, 0.45))]
    log = [run(tmp_path, "LOG2D", 0.5, seed) for seed in range(3)]
    assert verdicts([raw[0], log[0]]) == {"Raw against log-mel": "raw input is ahead"}
    assert verdicts(raw + log) == {"Raw against log-mel": "no clear difference"}
    assert gather_results(raw).seed_std[0] == pytest.approx(np.std([0.6, 0.58, 0.45], ddof=1))
