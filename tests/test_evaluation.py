import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.scoring import stock_psds
from rawsed.detection.decoding import Decoder, Rule
from rawsed.detection.scores import Scores
from rawsed.evaluation.bootstrap import bootstrap
from rawsed.evaluation.exact_psds import exact_psds
from rawsed.evaluation.f_scores import FScores, sed_eval
from rawsed.evaluation.intersection import Criteria, Reference
from rawsed.evaluation.psds import SCENARIOS, Scenario, Sweep, psds
from rawsed.evaluation.thesis import count_false_detections, measure
from rawsed.evaluation.tolerances import Tolerances
from rawsed.evaluation.tuning import ClassReference, tune
from rawsed.evaluation.uncertainty import f1_interval
from rawsed.labels.lists import read_durations
from rawsed.labels.reading import read_labels
from rawsed.labels.table import Labels, event_table, merge_overlaps
from rawsed.labels.writing import write_table
from tests.conftest import rawsed_cli

pytestmark = pytest.mark.filterwarnings("ignore:::psds_eval")


def stock_sed_eval(metrics, reference, estimate, **options):
    for name in {*reference.filename, *estimate.filename}:
        metrics.evaluate(
            *(table[table.filename == name].to_dict("records") for table in (reference, estimate)), **options
        )
    return metrics


def check_f_scores(check, reference, estimate):
    scores = FScores(reference, estimate, Tolerances())
    kind = check["metric"].removesuffix("_based")
    tally = getattr(scores, f"{kind}s")
    summary = scores.summary()
    found = {f"{average}_f_measure": summary[f"{kind}_f1_{average}"] for average in ("micro", "macro")}
    found |= {"macro_precision": tally.precision.mean(), "macro_recall": tally.recall.mean()}
    found |= {
        "micro_precision": tally.hits.sum() / tally.system.sum(),
        "micro_recall": tally.hits.sum() / tally.reference.sum(),
    }
    found["micro_error_rate"] = scores.segment_error_rate
    if "micro_accuracy" in check["expected"]:  # which the product does not report
        metrics = sed_eval.sound_event.SegmentBasedMetrics(scores.classes)
        stock_sed_eval(
            metrics, reference, estimate, evaluated_length_seconds=check["parameters"].get("evaluated_length_seconds")
        )
        found["micro_accuracy"] = metrics.overall_accuracy()["accuracy"]
    # Where one event lies on the collar's edge, only F1 was recomputed; that event is worth up to 0.0006.
    recomputed = check.get("recomputed", {}).get("sed_eval 0.2.1", {})
    for name, value in (check["expected"] | recomputed).items():
        assert found[name] == pytest.approx(
            value, abs=6e-4 if recomputed and name not in recomputed else check["tolerance"]
        ), name
    if kind == "segment" and "error_rate" in check:
        assert scores.segment_error_rate == pytest.approx(check["error_rate"]["micro"], abs=0.005)
    for name, values in check.get("per_class", {}).items():
        index = scores.classes.index(name)
        one_event = 2 / (values["n_ref"] + values["n_sys"]) if recomputed else 0
        assert (tally.reference[index], tally.system[index]) == (values["n_ref"], values["n_sys"])
        assert -5e-4 <= tally.f1[index] - values["f_measure"] <= 5e-4 + one_event


def check_intersections(check, reference, points):
    given_ = check["parameters"]
    criteria = Criteria(*(given_[f"{name}_threshold"] for name in ("dtc", "gtc", "cttc")))
    counts = [reference.count(merge_overlaps(point), criteria) for point in points]
    if check["metric"] == "intersection_based":
        assert reference.f1(counts[0]).mean() == pytest.approx(
            check["expected"]["macro_f_measure"], abs=check["tolerance"]
        )
        return
    expected = check.get("recomputed", {}).get("psds_eval 0.5.3", check["expected"]["psds"])
    value = psds(reference, counts, Scenario(criteria, given_["alpha_ct"], given_["alpha_st"])).value
    assert value == pytest.approx(expected, abs=check["tolerance"])
    for name, values in check.get("per_class", {}).items():
        index = reference.classes.index(name)
        hours = reference.durations.sum() / 3600
        found = counts[0].hits.by_class() / reference.events.by_class(), counts[0].false_alarms.by_class() / hours
        assert [rates[index] for rates in found] == pytest.approx([values["tpr"], values["fpr_per_hour"]], abs=1e-7)


@pytest.mark.parametrize(
    "case", ["desed_baseline_student", "dcase2019_baseline", "dcase2019_single_point", "tut_street_fold1"]
)
def test_published_metric_cases(shared, case):
    folder = shared / "metric_cases" / case
    reference = read_labels(folder / "ground_truth.tsv").events
    for check in json.loads((folder / "expected.json").read_text())["checks"]:
        path = folder / check["detections"]
        points = [read_labels(file).events for file in (sorted(path.iterdir()) if path.is_dir() else [path])]
        if check["metric"] in ("event_based", "segment_based"):
            check_f_scores(check, reference, points[0])
        else:
            check_intersections(check, Reference(reference, read_durations(folder / "durations.tsv")), points)


def test_the_command_on_a_folder_of_thresholds(shared):
    folder = shared / "metric_cases/desed_baseline_student"
    arguments = folder / "ground_truth.tsv", folder / "operating_points", "--durations", folder / "durations.tsv"
    results = json.loads(rawsed_cli("evaluate", *arguments, "--json").stdout)
    assert [results["psds1"], results["psds2"]] == pytest.approx([0.334, 0.5281], abs=5e-4)


def random_events(seed, count, files="abc", seconds=30):
    random = np.random.default_rng(seed)
    onsets = random.uniform(0, seconds - 3, count)
    rows = zip(
        random.choice(list(files), count), onsets, onsets + random.uniform(0.05, 3, count), "xyz" * count, strict=False
    )
    return event_table(rows)


def jittered(events, seed):
    shifts = np.random.default_rng(seed).normal(0, 0.15, (2, len(events)))
    moved = events.assign(onset=(events.onset + shifts[0]).abs(), offset=events.offset + shifts[1])
    return pd.concat([moved[moved.offset > moved.onset], random_events(seed + 1, 9)])


@pytest.mark.parametrize("seed", range(3))
def test_psds_equals_psds_evals_own(seed):
    truth = merge_overlaps(random_events(seed, 30))
    durations = dict.fromkeys("abc", 3000.0)
    points = [merge_overlaps(jittered(truth.sample(frac=share, random_state=seed), seed)) for share in (0.3, 0.7, 1)]
    ours = Sweep(Reference(truth, durations), points).scores()
    for name, scenario in SCENARIOS.items():
        assert ours[name] == pytest.approx(stock_psds(truth, durations, points, scenario), abs=1e-12)


@given(st.integers(0, 1000), st.integers(1, 70))
def test_event_matching_equals_sed_eval_on_whole_files(seed, count):
    truth = random_events(seed, count, "a", seconds=8)
    estimate = jittered(truth, seed)
    tolerances = Tolerances()
    stock = stock_sed_eval(
        sed_eval.sound_event.EventBasedMetrics(list("xyz"), t_collar=0.2, percentage_of_length=0.2), truth, estimate
    )
    scores = FScores(truth, estimate, tolerances)
    assert scores.events.hits.tolist() == [stock.class_wise[name]["Ntp"] for name in "xyz"]
    own = estimate[estimate.event_label == "x"]
    spans = np.column_stack([own.filename.map("abc".index), own.onset, own.offset])
    assert ClassReference(truth, "x", list("abc")).f1(spans, tolerances) == pytest.approx(scores.events.f1[0])


@given(st.integers(0, 1000), st.integers(1, 40), st.sampled_from([0.1, 1.0, 2.5]))
def test_segment_counts_equal_sed_evals_own(seed, count, seconds):
    truth = random_events(seed, count).round(1).query("offset > onset")
    estimate = jittered(truth, seed)
    stock = stock_sed_eval(sed_eval.sound_event.SegmentBasedMetrics(list("xyz"), seconds), truth, estimate)
    scores = FScores(truth, estimate, Tolerances(segment=seconds))
    for ours, theirs in (("hits", "Ntp"), ("reference", "Nref"), ("system", "Nsys")):
        assert getattr(scores.segments, ours).tolist() == [stock.class_wise[name][theirs] for name in "xyz"]
    assert scores.segment_error_rate == pytest.approx(stock.overall_error_rate()["error_rate"])


def test_late_events_need_no_array_of_segments():
    events = event_table([("a", 9_999_998.0, 9_999_999.0, "x")])
    scores = FScores(events, events, Tolerances(segment=0.001))
    assert scores.segments.hits.tolist() == [1000] and scores.summary()["event_f1_micro"] == 1


def test_a_point_is_scored_by_its_onset():
    points = event_table([("a", 1.0, 1.0, "x"), ("a", 5.0, 5.0, "x")])
    estimate = event_table([("a", 1.1, 3.0, "x"), ("a", 5.3, 5.3, "x")])
    assert FScores(points, estimate, Tolerances()).summary()["event_f1_micro"] == 0.5


def evaluate_texts(tmp_path, files, *options, status=0):
    """The first part of the first name is the reference, and that of the last is the estimate."""
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)
    reference, *_, estimate = (tmp_path / name.partition("/")[0] for name in files)
    result = rawsed_cli("evaluate", reference, estimate, "--json", *options, status=status)
    return None if status else json.loads(result.stdout), result.stderr


HEADER = "filename,onset,offset,event_label"


@pytest.mark.parametrize("with_file_column", [False, True])
def test_label_files_that_end_in_a_number_are_not_thresholds(tmp_path, with_file_column):
    texts = {
        name: f"{HEADER}\n{name}.wav,{onset},9,dog\n" if with_file_column else f"{onset}\t9\tdog\n"
        for onset, name in enumerate(["a_0_0.5", "a_0_0.7", "b_0.5_1.0"])
    }
    results, _ = evaluate_texts(tmp_path, {f"{side}/{name}.txt": texts[name] for side in "re" for name in texts})
    assert results["event_f1_micro"] == 1 and "psds1" not in results


def test_the_threshold_applies_to_a_table_s_confidences(tmp_path):
    files = {
        "r.csv": f"{HEADER}\na.wav,1,2,dog\n",
        "e.csv": f"{HEADER},confidence\na.wav,1,2,dog,0.7\na.wav,4,5,dog,0.3\n",
    }
    scores = [evaluate_texts(tmp_path, files, "--threshold", one)[0]["event_f1_micro"] for one in (0.3, 0.7, 0.9)]
    assert scores == pytest.approx([2 / 3, 1, 0])
    assert (
        "needs a confidence"
        in evaluate_texts(tmp_path, files | {"e.csv": files["r.csv"]}, "--threshold", 0.5, status=1)[1]
    )


def test_recordings_on_one_side_only_are_named(tmp_path):
    files = {"r.csv": f"{HEADER}\na.wav,1,2,dog\nb.wav,1,2,dog\n", "e.csv": f"{HEADER}\na.wav,1,2,dog\nc.wav,1,2,dog\n"}
    results, said = evaluate_texts(tmp_path, files)
    assert (results["missing_files"], results["unknown_files"]) == (["b.wav"], ["c.wav"])
    assert "not in the estimate" in said and results["event_f1_micro"] == pytest.approx(2 / 3)
    assert evaluate_texts(tmp_path, files, "--unlisted", "empty")[0]["event_f1_micro"] == 0.5


def test_tables_of_different_recordings_do_not_match(tmp_path):
    files = {f"{take}.csv": f"take,start,end,label\n{take}_1,1,2,dog\n" for take in ("pond", "hill")}
    assert "--columns file=" in evaluate_texts(tmp_path, files, status=1)[1]
    assert evaluate_texts(tmp_path, files, "--columns", "file=take")[0]["event_f1_micro"] == 0


@pytest.mark.parametrize(
    ("reference", "estimate", "options"),
    [
        ("t0,len,what\n1000,3000,dog\n",) * 2 + ("--columns onset=t0,duration=len,label=what --time-unit ms",),
        ("1,3,dog\n", f"{HEADER}\na.wav,1,4,dog\n", "--columns onset=1,duration=2,label=3"),
        ("start,end,label\n1000,4000,dog\n", f"{HEADER}\na.wav,1,4,dog\n", "--time-unit ms"),
        (f"{HEADER}\na.wav,1000,4000,dog\n", f"{HEADER}\na.wav,1100,4000,dog\n", "--time-unit ms"),
        ("1,3,dog\n", "a.wav,1,4,dog\n", "--columns onset=1,duration=2,label=3"),
        ("start,end,Call\n1,4,dog\n", f"{HEADER}\na.wav,1,4,dog\n", "--label-column Call"),
        (f"{HEADER}\na.wav,1,4,dog\n", "start,end,Call\n1,4,dog\n", "--label-column Call"),
        ("onset,offset,label\n2,1,dog\n",) * 2 + ("--columns duration=2",),
    ],
)
def test_options_apply_to_each_side_that_they_fit(tmp_path, reference, estimate, options):
    results, _ = evaluate_texts(tmp_path, {"r/a.csv": reference, "e/a.csv": estimate}, *options.split())
    assert results["event_f1_micro"] == 1 and list(results["classes"]) == ["dog"]


def test_events_without_labels_are_of_the_only_class(tmp_path):
    files = {"r/a.txt": "1\t2\tcough\n", "e/a.txt": "1\t2\n"}
    assert evaluate_texts(tmp_path, files)[0]["classes"]["cough"]["event_f1"] == 1
    assert evaluate_texts(tmp_path, files | {"e/a.txt": "1\t2\tsneeze\n"})[0]["event_f1_micro"] == 0


def test_events_with_confidences_are_not_frame_scores(tmp_path):
    files = {"r/a.txt": "1\t2\tdog\n", "e/a.tsv": "onset\toffset\tconfidence\n1\t2\t0.9\n"}
    assert evaluate_texts(tmp_path, files)[0]["event_f1_micro"] == 1


def test_times_beyond_the_recordings_are_refused(tmp_path):
    (tmp_path / "durations.csv").write_text("filename,duration\na.wav,10\n")
    files = {"r.csv": f"{HEADER}\na.wav,1500,2500,dog\n", "e.csv": f"{HEADER}\na.wav,1.5,2.5,dog\n"}
    assert "--time-unit" in evaluate_texts(tmp_path, files, "--durations", tmp_path / "durations.csv", status=1)[1]


def test_rawseds_own_results_stay_in_seconds(tmp_path):
    (tmp_path / "a.txt").write_text("1000\t4000\tdog\n")
    rawsed_cli("convert", tmp_path / "a.txt", "--time-unit", "ms", "-o", tmp_path / "events.tsv")
    printed = rawsed_cli("evaluate", tmp_path / "a.txt", tmp_path / "events.tsv", "--time-unit", "ms", "--json").stdout
    assert json.loads(printed)["event_f1_micro"] == 1


def test_detections_in_ignored_stretches_are_not_scored(tmp_path):
    reference = "file,start,end,dog,cat\na.wav,1,2,POS,NEG\na.wav,0,6,UNK,NEG\n"
    estimate = f"{HEADER}\na.wav,1,2,dog\na.wav,4,5,dog\na.wav,4,5,cat\na.wav,5.8,7,dog\n"
    results, _ = evaluate_texts(tmp_path, {"r.csv": reference, "e.csv": estimate})
    assert [results["classes"][name]["detections"] for name in ("dog", "cat")] == [2, 1]
    files = {"r.csv": f"{HEADER}\na.wav,1,2,dog\na.wav,4,8,Unknown\n", "e.csv": estimate}
    assert evaluate_texts(tmp_path, files, "--ignore-label", "Unknown")[0]["event_f1_micro"] == 1


def evaluate(tmp_path, reference, estimate, *options, files=()):
    write_table(Labels.of(reference, files), tmp_path / "reference.tsv")
    write_table(Labels.of(estimate), tmp_path / "points/0.5.tsv")
    result = rawsed_cli(
        "evaluate", tmp_path / "reference.tsv", tmp_path / "points" / ("" if options else "0.5.tsv"), "--json", *options
    )
    return json.loads(result.stdout), result.stderr


def test_one_class_with_perfect_detections_has_psds_1(tmp_path):
    events = [("a.wav", 1.0, 3.0, "None"), ("a.wav", 2.0, 4.0, "None")]
    (tmp_path / "durations.csv").write_text("filename,duration\na.wav,10\n")
    results, said = evaluate(tmp_path, events, events, "--durations", tmp_path / "durations.csv")
    assert [results[name] for name in ("psds1", "psds2", "psds_thesis", "event_f1_macro")] == [1, 1, 1, 1]
    assert "overlapping reference events of one class were merged" in said


def test_missed_classes_empty_clips_and_unknowns(tmp_path):
    reference = [("a.wav", 1.0, 2.0, "dog"), ("a.wav", 3.0, 4.0, "cat")]
    estimate = [
        reference[0],
        ("empty.wav", 0.0, 1.0, "dog"),
        ("a.wav", 5.0, 6.0, "owl"),
        ("stray.wav", 0.0, 1.0, "dog"),
    ]
    results, said = evaluate(tmp_path, reference, estimate, files=["empty.wav"])
    assert (results["event_f1_macro"], results["event_f1_micro"]) == pytest.approx((1 / 3, 2 / 5))
    assert "stray.wav" in said and "owl" in said
    assert evaluate(tmp_path, reference, [])[0]["segment_f1_macro"] == 0


def test_two_label_tracks_are_one_recording_whatever_their_names(tmp_path):
    for name in ("mine.txt", "detected.txt"):
        (tmp_path / name).write_text("1\t2\tdog\n")
    printed = rawsed_cli("evaluate", tmp_path / "mine.txt", tmp_path / "detected.txt", "--json").stdout
    assert json.loads(printed)["event_f1_macro"] == 1


def blocky_scores(clips=6):
    """Class x scores 0.4 in its events and 0.3 elsewhere; y is never detected."""
    values = np.tile(np.array([0.3, 0.0], np.float32), (100, 1))
    values[20:50, 0] = 0.4
    names = list(map(str, range(clips)))
    events = event_table(row for name in names for row in ((name, 2.0, 5.0, "x"), (name, 6.0, 7.0, "y")))
    return Scores(["x", "y"], 0.1, dict.fromkeys(names, values), dict.fromkeys(names, 10.0)), events


def test_thesis_measurements():
    scores, events = blocky_scores()
    metrics, _ = measure(scores, events, [Rule()] * len(scores.classes), {"x": 0.35}, Tolerances(), 0)
    expected = {"class_f1_mean": 0, "tuned_f1_macro": 0.5, "psds_thesis": 0.5, "psds1": 0, "segment_error_rate": 1}
    assert {name: metrics[name] for name in expected} == expected
    false = count_false_detections(Decoder(scores).at(0.35), scores, long=["x"])
    assert (false["false_detections_long_per_hour"], false["false_detections_short"]) == (360, 0)


def test_tuning_finds_the_threshold():
    scores, events = blocky_scores()
    scores.values["0"][:, 0] = np.where(scores.values["0"][:, 0] > 0.35, 0.4, 0.05)
    smoothing, rules = tune(scores, events, events, [Rule()] * 2)
    assert FScores(events, Decoder(smoothing.of(scores)).events(rules), Tolerances()).events.f1.tolist() == [1, 0]


def scored_events(heights_by_class, false_alarms=0):
    """An event of five frames for each height, and then false alarms of 0.77 in every class."""
    slots = max(map(len, heights_by_class.values())) + false_alarms
    values = np.zeros((20 * slots, len(heights_by_class)), np.float32)
    rows = []
    for index, (name, heights) in enumerate(heights_by_class.items()):
        for slot, height in enumerate([*heights, *[0.77] * false_alarms]):
            values[20 * slot + 5 : 20 * slot + 10, index] = height
        rows += [("a", 2 * slot + 0.5, 2 * slot + 1.0, name) for slot in range(len(heights))]
    return Scores(list(heights_by_class), 0.1, {"a": values}, {"a": 2.0 * slots}), event_table(rows)


def tuned_thresholds(scores, events):
    return [rule.threshold for rule in tune(scores, events, events, [Rule()] * len(scores.classes))[1]]


def test_a_few_events_do_not_move_the_threshold_but_many_do():
    assert tuned_thresholds(*scored_events({"x": [0.95] * 9}, false_alarms=1)) == [0.5]
    assert tuned_thresholds(*scored_events({"x": [0.95] * 270}, false_alarms=30))[0] > 0.77


def test_a_class_with_few_events_or_none_takes_the_others_threshold():
    common, rare, absent = tuned_thresholds(*scored_events({"common": [0.22] * 300, "rare": [0.9], "absent": []}))
    assert common == rare == absent < 0.22


def test_the_interval_of_an_f1_allows_for_few_events_and_for_few_recordings():
    def interval(reference, estimate):
        return f1_interval(FScores(event_table(reference), event_table(estimate), Tolerances()))

    events = [("a", 2.0 * slot, 2.0 * slot + 1, "x") for slot in range(400)]
    wilson = 10 / (10 + 1.96**2)  # the lower end for ten successes in ten
    assert interval(events[:10], events[:10]) == pytest.approx((2 * wilson / (1 + wilson), 1), abs=1e-4)
    assert interval(events, events[:200]) == pytest.approx((0.62, 0.71), abs=0.01)
    assert interval(events[:200] + [("b", *event[1:]) for event in events[200:]], events[:200]) == (0, 1)


def test_exact_psds():
    pytest.importorskip("sed_scores_eval")
    scores, events = blocky_scores()
    assert exact_psds(scores, events[events.event_label == "x"]) == pytest.approx({"psds1_exact": 1, "psds2_exact": 1})


def test_exact_psds_equals_a_sweep_over_every_score():
    pytest.importorskip("sed_scores_eval")
    truth = merge_overlaps(random_events(0, 30))
    random = np.random.default_rng(0)
    values = {name: random.integers(0, 5, (60, 3)) for name in "abc"}
    for name, onset, offset, label in truth.itertuples(index=False):
        values[name][round(2 * onset) : round(2 * offset), "xyz".index(label)] += 3
    values = {name: np.pad(eighths / 8, ((0, 3540), (0, 0))).astype(np.float32) for name, eighths in values.items()}
    scores = Scores(list("xyz"), 0.5, values, dict.fromkeys("abc", 1800.0))
    points = [Decoder(scores).at(eighths / 8) for eighths in range(12)]
    swept = Sweep(Reference(truth, scores.durations), points).scores()
    assert 0 < swept["psds1"] < swept["psds2"] < 1
    assert exact_psds(scores, truth) == pytest.approx({"psds1_exact": swept["psds1"], "psds2_exact": swept["psds2"]})


def test_a_bootstrap_sample_is_the_score_of_the_redrawn_clips():
    truth = merge_overlaps(random_events(0, 40))
    durations = dict.fromkeys("abc", 300.0)
    estimate = merge_overlaps(jittered(truth, 1))
    samples = bootstrap(Sweep(Reference(truth, durations), [estimate]), FScores(truth, estimate, Tolerances()), 2)
    drawn = np.repeat(list("abc"), np.random.default_rng(0).multinomial(3, [1 / 3] * 3, 2)[1])
    assert len(set(drawn)) < 3
    truth, estimate = (
        pd.concat([table[table.filename == name].assign(filename=new) for name, new in zip(drawn, "abc", strict=True)])
        for table in (truth, estimate)
    )
    expected = (
        FScores(truth, estimate, Tolerances()).summary() | Sweep(Reference(truth, durations), [estimate]).scores()
    )
    assert [values[1] for values in samples.values()] == pytest.approx([expected[name] for name in samples])
