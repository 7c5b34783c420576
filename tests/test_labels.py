import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rawsed import InputError
from rawsed.datasets.targets import event_spans, frame_targets, narrowed
from rawsed.labels.lists import read_durations
from rawsed.labels.names import match_names
from rawsed.labels.numbers import is_time
from rawsed.labels.options import ReadOptions
from rawsed.labels.reading import read_labels
from rawsed.labels.table import COLUMNS, Labels, event_table, long_classes, merge_overlaps
from rawsed.labels.tags import read_clip_list, read_tags
from rawsed.labels.writing import label_contents, label_paths
from tests.conftest import rawsed_cli

CLEAN = "filename\tonset\toffset\tevent_label\na.wav\t0.5\t1.25\tNA\na.wav\t1200.5\t1201\t0\n"
CLEAN += "b.wav\t2\t3\tNone\nc.wav\t\t\t\n"
EVENTS = [("a.wav", 0.5, 1.25, "NA"), ("a.wav", 1200.5, 1201.0, "0"), ("b.wav", 2.0, 3.0, "None")]
COMMAS = CLEAN.replace(".5", ",5").replace(".25", ",25")
VARIANTS = {
    "clean": CLEAN,
    "csv": CLEAN.replace("\t", ","),
    "spaces after commas": CLEAN.replace("\t", ", "),
    "pipes": CLEAN.replace("\t", "|"),
    "semicolons and decimal commas": COMMAS.replace("\t", ";"),
    "grouped thousands": COMMAS.replace("1200,5", "1.200,5"),
    "windows": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "title": "My labels, 2024\n\n" + CLEAN,
    "empty rows": CLEAN.replace("\n", "\n\n\t\t\t\n"),
    "other header": CLEAN.replace("filename\tonset\toffset\tevent_label", "File Name\tStart (s)\tEND\tLabel"),
    "repeated header": CLEAN.replace("b.wav", CLEAN.splitlines()[0] + "\nb.wav"),
    "index column": "".join(f"{number or ''}\t{line}\n" for number, line in enumerate(CLEAN.splitlines())),
    "clock times": CLEAN.replace("1200.5", "0:20:00.5"),
    "mixed decimal marks": CLEAN.replace("1.25", "1,25"),
    "units and wide digits": CLEAN.replace("1.25", "\uff11.25 s"),
    "unusual file column": CLEAN.replace("filename", "wav_name"),
    "no header": CLEAN.partition("\n")[2],
    "R's missing values": CLEAN.replace("c.wav\t\t\t", "c.wav\tNA\tNA\tNA"),
    "UTF-16": CLEAN.encode("utf-16"),
    "short last row": CLEAN.replace("c.wav\t\t\t\n", "c.wav"),
}


def read(tmp_path, text, name="labels.tsv", **columns):
    (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return read_labels(tmp_path / name, ReadOptions(columns))


def write_labels(labels, out, file_format):
    for path, content in label_contents(labels, label_paths(labels.files, out, file_format), file_format):
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(content)


def rows(labels):
    return list(labels.events[COLUMNS].itertuples(index=False, name=None))


@pytest.mark.parametrize("variant", VARIANTS)
def test_tables_as_people_save_them(tmp_path, variant):
    labels = read(tmp_path, VARIANTS[variant])
    assert (rows(labels), labels.files) == (EVENTS, ["a.wav", "b.wav", "c.wav"])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN.replace("1.25", "soon"), "line 2: 'soon' is not a time"),
        (CLEAN.replace("1.25", "nan"), "line 2: an event needs both"),
        (CLEAN.replace("0.5\t1.25", "-1\t1.25"), "line 2: '-1' is not a time"),
        (CLEAN.replace("2\t3", "3\t2"), "line 4: the offset"),
        (CLEAN.replace("2\t3", "2\t"), "line 4: an event needs both"),
        (CLEAN.replace("b.wav", ""), "line 4: the file name is missing"),
        (CLEAN.replace("1201", "1,201"), "line 3: the comma in '1,201' may mark"),
        (COMMAS.replace("1201", "1.201"), "line 3: '1.201' does not use the decimal mark"),
        (CLEAN + "Total\t1203\t1205.25\t\n", "line 6: looks like a row of totals"),
        (COMMAS.replace("\t", ","), "line 2: has more cells"),
        (CLEAN.replace("NA", '"NA').replace("\t", ","), "line 2: a quotation mark is not closed"),
        ("some\twords\nand\tmore\n", "not a label file"),
        ("0.5\t1\tdog\noops\t2\tcat\n", "line 2: 'oops'"),
        ("oops\t1\tdog\n1\t2\tcat\n", "line 1: 'oops'"),
        ('{"annotations": [{"namespace": "tag_open"}]}', "'data' is missing"),
    ],
)
def test_bad_rows_are_named(tmp_path, text, message):
    with pytest.raises(InputError, match=f"labels.tsv.*{message}"):
        read(tmp_path, text)


def test_audacity_frequency_rows_points_and_quotes(tmp_path):
    labels = read(tmp_path, '0,5\t1,5\t"big" dog\n\\\t100,0\t200,0\n2\t2\t\n3\t4\t12" pipe\n', "walk.txt")
    assert rows(labels) == [("walk", 0.5, 1.5, '"big" dog'), ("walk", 2, 2, ""), ("walk", 3, 4, '12" pipe')]


RAVEN = "Selection\tView\tBegin Time (s)\tEnd Time (s)\tBegin File\tFile Offset (s)\tCall\tObserver\n"
RAVEN += "".join(f"1\t{view} 1\t61\t62.5\tb.wav\t1\tchirp\tX\n" for view in ("Waveform", "Spectrogram"))


def test_raven_views_offsets_and_label_column(tmp_path):
    assert rows(read(tmp_path, RAVEN, label="call")) == [("b.wav", 1, 2.5, "chirp")]
    with pytest.raises(InputError, match=r"Call, Observer.*--label-column"):
        read(tmp_path, RAVEN)


def test_every_field_file_gives_its_events(shared):
    expected = pd.read_csv(shared / "field/expected_labels.tsv", sep="\t", dtype=str, keep_default_na=False)
    for row in expected.itertuples():
        events = rows(read_labels(shared / "field" / row.file))
        assert len(events) == int(row.events), row.file
        if events:
            assert events[0][1:3] == pytest.approx((float(row.first_onset), float(row.first_offset)), abs=1e-6)
            assert events[0][3] == row.first_label


def test_desed_metadata(shared):
    folder = shared / "desed_metadata"
    public = read_labels(folder / "public.tsv")
    assert (len(public.files), len(public.events)) == (692, 2765)
    assert long_classes(public.events) == [
        "Blender",
        "Electric_shaver_toothbrush",
        "Frying",
        "Running_water",
        "Vacuum_cleaner",
    ]
    assert len(read_durations(folder / "validation_durations.tsv")) == 1168
    assert len(read_clip_list(folder / "unlabel_in_domain.tsv")) == 14_412
    tags = read_tags(folder / "weak.tsv")
    assert (len(tags), tags["YKK227gPpRn4_30.000_40.000.wav"]) == (1578, ["Alarm_bell_ringing", "Speech"])


TIMES = st.integers(0, 10**8).map(lambda count: count / 1000)
TEXT = st.text("aZ0 ,;=+'\"é|", min_size=1, max_size=6).map(str.strip).filter(lambda text: text and not is_time(text))


@pytest.mark.parametrize("file_format", ["tsv", "csv", "xlsx", "audacity", "raven"])
@given(st.lists(st.tuples(TIMES, TIMES, TEXT), max_size=5))
def test_what_is_written_reads_back(tmp_path_factory, file_format, drawn):
    events, path = [("x", *sorted(times), label) for *times, label in drawn], tmp_path_factory.mktemp("out") / "x.txt"
    path = path.with_suffix(".xlsx") if file_format == "xlsx" else path
    write_labels(Labels.of(events, ["x"]), path, file_format)
    labels = read_labels(path)
    assert (rows(labels), labels.files) == (events, ["x"])


def test_csv_holds_no_formula_and_names_stay_inside_the_folder(tmp_path):
    labels = Labels.of([("../../up.wav", 0.0, 1.0, "=SUM(A1)")])
    write_labels(labels, tmp_path / "out.csv", "csv")
    assert ",'=SUM(A1)" in (tmp_path / "out.csv").read_text()
    write_labels(labels, tmp_path / "tracks", "audacity")
    assert (tmp_path / "tracks/up.txt").exists()


def test_convert_names_the_audio_and_keeps_its_input(tmp_path):
    (tmp_path / "walk.FLAC").touch()
    read(tmp_path, "1\t2\tdog\n", "walk.txt")
    rawsed_cli("convert", tmp_path / "walk.txt", "-o", tmp_path / "out.csv")
    assert (tmp_path / "out.csv").read_text().splitlines()[1] == "walk.FLAC,1.000000,2.000000,dog"
    assert (
        "one of the inputs"
        in rawsed_cli("convert", tmp_path / "walk.txt", "-o", tmp_path / "walk.txt", status=1).output
    )


def test_names_match_loosely_but_never_by_guess():
    recordings = ["a/one.wav", "b/one.wav", "a/two.flac"]
    found = match_names(["A\\One.WAV", "two", "/data/b/one.wav", "three"], recordings, "labels")
    assert found == {"A\\One.WAV": "a/one.wav", "two": "a/two.flac", "/data/b/one.wav": "b/one.wav"}
    with pytest.raises(InputError, match="could be any of"):
        match_names(["one.wav"], recordings, "labels")
    with pytest.raises(InputError, match="both"):
        match_names(["a/one.wav", "b/one.wav"], ["one.wav"], "labels")


@given(st.lists(st.tuples(st.sampled_from("ab"), st.integers(0, 30), st.integers(1, 9), st.sampled_from("xy"))))
def test_merging_keeps_the_covered_time_and_leaves_no_overlap(drawn):
    def covered(events):
        return [
            (name, label, second) for name, on, off, label in events.to_numpy() for second in range(int(on), int(off))
        ]

    events = event_table((name, onset, onset + length, label) for name, onset, length, label in drawn)
    assert sorted(covered(merge_overlaps(events))) == sorted(set(covered(events)))


def test_a_frame_is_on_if_an_event_touches_it():
    spans = event_spans(
        event_table([("a", 0.7, 0.9, "x"), ("a", 0.099, 0.101, "x"), ("a", 0, 1, "other")]), ["x"], 24_000
    )
    assert np.flatnonzero(frame_targets(spans, 0, 10, 2400, 1)).tolist() == [0, 1, 7, 8]
    assert np.flatnonzero(frame_targets(spans, 19_200, 10, 2400, 1)).tolist() == [0]


@given(st.integers(0, 100), st.integers(0, 150))
def test_close_events_of_one_class_stay_two_in_the_targets(first, gap):
    spans = np.array([[first + 500 + gap, 1500, 0], [first, first + 500, 0]])
    assert np.count_nonzero(np.diff(frame_targets(narrowed(spans, 100), 0, 20, 100, 1)[:, 0], prepend=0)) == 4
