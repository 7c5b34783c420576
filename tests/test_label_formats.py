"""What other tools write is read rightly, or refused with the option that settles it."""

import datetime
import json
import shlex
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest
import soundfile
from hypothesis import given
from hypothesis import strategies as st

from rawsed import InputError
from rawsed.labels.options import ReadOptions, parse_columns
from rawsed.labels.pairing import pair_names
from rawsed.labels.reading import read_labels
from rawsed.labels.recordings import labelled_recordings
from rawsed.labels.table import COLUMNS, Labels
from tests.conftest import rawsed_cli

CASES = Path(__file__).with_name("data") / "labels"
RAVEN = "Selection\tView\tChannel\tBegin Time (s)\tEnd Time (s)\tLow Freq (Hz)\tHigh Freq (Hz)"


def table(path):
    events = pd.read_table(path, dtype={"filename": str, "event_label": str}, keep_default_na=False, na_values=[""])
    return events.fillna({"event_label": ""})


def rows(events):
    return [(name, round(onset, 6), round(offset, 6), label) for name, onset, offset, label in events[COLUMNS].values]


def write(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return folder


def convert(tmp_path, content, options="", name="pond.txt", status=0):
    """The converted table, or the error."""
    source = write(tmp_path / "in", content) if isinstance(content, dict) else write(tmp_path, {name: content}) / name
    result = rawsed_cli("convert", source, "-o", tmp_path / "out.tsv", *shlex.split(options), status=status)
    return result.stderr if status else table(tmp_path / "out.tsv")


def record(folder, names, seconds=10, rate=8000):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        soundfile.write(folder / name, np.zeros(seconds * rate), rate)
    return folder


@pytest.mark.parametrize("case", sorted(CASES.iterdir()), ids=lambda path: path.name)
def test_hard_label_files(case, tmp_path):
    (source,) = (path for path in case.iterdir() if path.name != "expected.tsv")
    options = ["--label-column", "Call"] if case.name == "raven_no_label_col" else []
    rawsed_cli("convert", source, "-o", tmp_path / "out.tsv", *options)
    pd.testing.assert_frame_equal(table(tmp_path / "out.tsv")[COLUMNS], table(case / "expected.tsv"), check_dtype=False)


LONG_TEXTGRID = """File type = "ooTextFile"
Object class = "TextGrid"
xmin = 0
xmax = 9
tiers? <exists>
size = 2
item []:
    item [1]:
        class = "TextTier"
        name = "taps"
        xmin = 0
        xmax = 9
        points: size = 1
        points [1]:
            number = 8.5
            mark = "a ""tap"" 2"
    item [2]:
        class = "IntervalTier"
        name = "calls"
        xmin = 0
        xmax = 9
        intervals: size = 3
""" + "".join(
    f'intervals [{number}]:\n xmin = {start}\n xmax = {end}\n text = "{text}"\n'
    for number, (start, end, text) in enumerate([(0.5, 2, "wren"), (2, 3, ""), (3, 7.25, "owl")], 1)
)
# Each holds these two events, given its options.
TWO = [("pond", 0.5, 2.0, "wren"), ("pond", 3.0, 7.25, "owl")]
READABLE = {
    "R's write.table": ('"start" "end" "label"\n"1" 0.5 2 "wren"\n"2" 3 7.25 "owl"\n', ""),
    "R's write.csv2": ('"";"Begin.Time..s.";"End.Time..s.";"Species"\n"1";0,5;2;"wren"\n"2";3;7,25;"owl"\n', ""),
    "NumPy's savetxt": ("# onset offset label\n0.5 2 wren\n3 7.25 owl\n", ""),
    "Excel's Unicode text": (
        'Start\tEnd\tLabel\tNotes\r\n0.5\t2\twren\t"far,\nmaybe ""two"""\r\n3\t7.25\towl\t\r\n'.encode("utf-16"),
        "",
    ),
    "Excel's separator line": ("sep=;\nstart;end;label\n0,5;2;wren\n3;7,25;owl\n", ""),
    "old Mac lines": ("0.5\t2\twren\r3\t7.25\towl\r", ""),
    "spaces and decimal commas": ("0,5 2 wren\n3 7,25 owl\n", ""),
    "a title and no header": ("Labels from the pond\n\n0.5\t2\twren\n3\t7.25\towl\n", ""),
    "units in headings": ("startMs,Duration (ms),class\n500,1500,wren\n3000,4250,owl\n", ""),
    "seconds beside samples": (
        "onset_sample,offset_sample,onset_s,offset_s,label\n4,16,0.5,2,wren\n24,58,3,7.25,owl\n",
        "",
    ),
    "a told unit": ("start,end,label\n500,2000,wren\n3000,7250,owl\n", "--time-unit ms"),
    "told headings": ("t0,len,what,who\n0.5,1.5,wren,x\n3,4.25,owl,y\n", "--columns onset=t0,duration=LEN,label=what"),
    "told positions": ("wren;1,5;0,5\nowl;4,25;3\n", "--columns onset=3,duration=2,label=1"),
    "positions below a header": ("a_ms,b_ms,c\n500,2000,wren\n3000,7250,owl\n", "--columns onset=1,offset=2,label=3"),
    "a heading overruled": ("onset,offset,label\n0.5,1.5,wren\n3,4.25,owl\n", "--columns duration=offset"),
    "no file column": ("start,end,label,plot\n0.5,2,wren,f\n3,7.25,owl,m\n", "--columns file=none"),
    "an ignored label": ("0.5\t2\twren\n2\t3\tSIL\n3\t7.25\towl\n", "--ignore-label SIL"),
    "DAS with a listed class": (
        "name,start_seconds,stop_seconds,channel\nwren,0.5,2,-1\nowl,3,7.25,-1\nbat,,0,-1\n",
        "",
    ),
    "BirdNET's CSV": (
        "Start (s),End (s),Scientific name,Common name,Confidence\n0.5,2,A b,wren,0.9\n3,7.25,C d,owl,0.8\n",
        "",
    ),
    "batdetect2's CSV": (
        "id,det_prob,start_time,end_time,class,class_prob\n0,0.7,0.5,2,wren,0.5\n1,0.8,3,7.25,owl,0.6\n",
        "",
    ),
    "OpenSoundscape's lists": ("start_time,end_time,labels\n0.5,2,['wren']\n2,3,[]\n3,7.25,\"['owl']\"\n", ""),
    "verdicts beside the label": ("start,end,label,Q\n0.5,2,wren,POS\n2,3,owl,NEG\n3,7.25,owl,POS\n8,9,bat,UNK\n", ""),
    "AudioSet's frames": (
        "start_time_seconds,end_time_seconds,label,present\n0.5,2,wren,PRESENT\n2,3,owl,NOT_PRESENT\n"
        "3,7.25,owl,PRESENT\n",
        "",
    ),
    "ELAN's patterns": (
        "Begin Time - ss.msec\tEnd Time - hh:mm:ss.ms\tlabel\n0.5\t0:00:02\twren\n3\t0:00:07.25\towl\n",
        "",
    ),
    "one-hot truth values": ("start,end,wren,owl\n0.5,2,True,False\n2,3,False,False\n3,7.25,False,True\n", ""),
    "few-shot, one column told": ("Starttime,Endtime,wren,owl\n0.5,2,POS,\n3,7.25,NEG,POS\n", ""),
    "a rejected detection": (
        f"{RAVEN}\tSpecies\tValid\n1\tS\t1\t0.5\t2\t0\t9\twren\ty\n"
        "2\tS\t1\t2\t3\t0\t9\tbat\tn\n3\tS\t1\t3\t7.25\t0\t9\towl\t\n",
        "",
    ),
    "Praat's long form": (LONG_TEXTGRID.encode("utf-16"), "--label-column calls"),
    "RTTM": (
        ";; turns\nSPKR-INFO pond 1 <NA> <NA> <NA> x wren <NA>\n"
        "SPEAKER pond 1 0.5 1.5 <NA> <NA> wren <NA>\nSPEAKER pond 1 3 4.25 <NA> <NA> owl <NA>\n",
        "",
    ),
}


@pytest.mark.parametrize("name", READABLE)
def test_readable_tables(tmp_path, name):
    assert rows(convert(tmp_path, *READABLE[name])) == TWO


REFUSED = {
    "an unknown header": (
        "t0,len,what\n0.5,1.5,wren\n",
        "1: t0 ('0.5'), 2: len ('1.5'), 3: what ('wren')",
        "--columns",
    ),
    "an unknown unit": ("start_frame\tend_frame\tlabel\n5\t20\twren\n", "which column holds the onsets", "--time-unit"),
    "a comment as header": ("# start, duration (ms), class\n5\t20\twren\n", "line 1", "--columns"),
    "half a unit": ("start_ms,end,label\n5,20,wren\n", "only some of its times", "--time-unit"),
    "grouped milliseconds": ('start_ms,end_ms,label\n"1,500","2,250",wren\n', "'1,500' may mark", "line 2"),
    "European milliseconds": ("start_ms;end_ms;label\n500;2.250;wren\n", "'2.250' may mark", "line 2"),
    "grouped hertz": ('start,end,label,low_freq\n1,2,wren,"2,096"\n', "'2,096' may mark", "line 2"),
    "a spreadsheet error": ("#DIV/0!\t1\twren\n2\t3\towl\n", "'#DIV/0!' is not a time", "line 1"),
    "a remark below": ("file,start,end,label\na.wav,1,2,wren\nChecked in May\n", "neither an event", "line 3"),
    "a blank class column": ("file,start,end,wren\na.wav,0,3,\n", "could be in wren", "--label-column"),
    "several sites": ("site,start,end,label\nnorth,1,2,wren\nsouth,1,2,owl\n", "'site' may name", "file=COLUMN"),
    "two numbered classes": ("file,start,end,taxon_id\na.wav,1,2,0\na.wav,3,4,1\n", "in taxon_id", "--label-column"),
    "minutes and seconds apart": ("start_min,start_sec,end_min,end_sec,label\n1,5,1,9,wren\n", "'start_min'", "onset="),
    "a unit in the title": (
        "Times in milliseconds\nstart,end,label\n1500,2500,wren\n",
        "'milliseconds'",
        "--time-unit",
    ),
    "two filled labels": ("start,end,annotation,species\n1,2,faint,wren\n", "or in 'species'", "--label-column"),
    "an unknown verdict": ("start,end,label,valid\n1,2,wren,nein\n", "holds 'nein'", "valid=none"),
    "numbered events": ("Event,Start,End,Call\n1,1,2,wren\n2,3,4,owl\n", "could be in Call", "--label-column"),
    "an unknown end": ("start,until,label\n1,2,wren\n", "'until' may hold", "offset=COLUMN"),
    "two ends": ("start,end,offset,label\n1,2,30,wren\n", "'offset' or 'end'", "--columns offset="),
    "an unknown file column": ("take,start,end,label\na,1,2,wren\nb,1,2,owl\n", "'take' may name", "file=COLUMN"),
    "numbered recordings": ("rec,start,end,label\n7,1,2,wren\n", "'rec' may name", "file=COLUMN"),
    "an unknown label column": (
        "filename,start,end,habitat\na.wav,1,2,wood\n",
        "could be in habitat",
        "--label-column",
    ),
    "scores for each class": ("file,start_time,end_time,wren\na.wav,0,3,0.73\n", "could be in wren", "--label-column"),
    "a label with gaps": ("start,end,annotation,species\n1,2,faint,wren\n3,4,,owl\n", "has gaps", "--label-column"),
    "durations": ("0.5,1.5,wren\n3,0.25,owl\n", "line 2: the offset", "onset=1,duration=2"),
    "a name without a suffix": ("pond\t1\t2\twren\n", "which column holds the onsets", "--columns"),
    "three numbers": ("1\t2\t0.93\n", "which column holds the onsets", "--columns"),
    "numbered classes": ("0.5\t36\n1.5\t38\n2.5\t36\n", "may be classes", "label=2"),
    "one time or two": ("0,5\n1,25\n", "decimal comma", "offset=none"),
    "samples": ("start_sample,end_sample,label\n8000,16000,wren\n", "sample rate of pond", "--audio"),
    "several tiers": (LONG_TEXTGRID, "tiers taps, calls", "--label-column"),
    "a cut TextGrid": (LONG_TEXTGRID[:-60], "ends too early", "TextGrid"),
    "a picture": (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR\x81\x8d", "is not text", "UTF-8"),
}


@pytest.mark.parametrize("name", REFUSED)
def test_unclear_tables_are_refused_with_the_remedy(tmp_path, name):
    content, *phrases = REFUSED[name]
    message = convert(tmp_path, content, status=1)
    assert all(phrase in message for phrase in ("pond.txt", *phrases)), message
    assert not (tmp_path / "out.tsv").exists()


def test_one_file_that_contradicts_the_reading_refuses_the_set(tmp_path):
    files = {"a.csv": "0.5,1.5,wren\n", "b.csv": "3,0.25,owl\n"}
    assert "b.csv, line 1" in convert(tmp_path, files, status=1)
    assert rows(convert(tmp_path, files, "--columns duration=2")) == [("a", 0.5, 2, "wren"), ("b", 3, 3.25, "owl")]


@pytest.mark.parametrize(
    ("text", "options", "labels"),
    [
        ("0.5\n2\n", "", ["", ""]),
        ("0.5 \t KD \n2 \t SD \n", "", ["KD", "SD"]),
        ("time,label\n0.5,KD\n2,SD\n", "", ["KD", "SD"]),
        ("0,5\tKD\n2\tSD\n", "", ["KD", "SD"]),
        ("0,5\n2,0\n", "--columns onset=1,offset=none", ["", ""]),
        ("0.5,36\n2,36\n", "--columns onset=1,label=2", ["36", "36"]),
    ],
)
def test_onsets_alone_are_points(tmp_path, text, options, labels):
    assert rows(convert(tmp_path, text, options)) == [("pond", 0.5, 0.5, labels[0]), ("pond", 2, 2, labels[1])]


@pytest.mark.parametrize("separator", "\t, ")
def test_a_label_that_reads_like_a_header_is_a_label(tmp_path, separator):
    events = [("pond", 1, 2, "from start to end"), ("pond", 3, 4, "end of the class")]
    assert rows(convert(tmp_path, "".join(separator.join(map(str, row[1:])) + "\n" for row in events))) == events


@pytest.mark.parametrize(
    ("text", "options", "label"),
    [
        ("Sound,Start,End,Label\na.wav,1,2,dog\n", "", "dog"),
        ("Clip,Start,End,Species,Taken from\n1,1,2,dog,a.wav\n", "", "dog"),
        ("file,start,end,low,high\na.wav,1,2,0,1\n", "", "high"),
        ("1\t2\t1.1\n", "--label-column 3", "1.1"),
    ],
)
def test_headings_that_mislead(tmp_path, text, options, label):
    assert rows(convert(tmp_path, text, options, name="a.wav.txt")) == [("a.wav", 1, 2, label)]


def test_files_that_only_name_their_recording(tmp_path):
    files = {"a.txt": "a.wav\t1\t2\tdog\n", "b.txt": "b.wav\n", "c.csv": "Start (s),End (s),File\n", "README.txt": "Hi"}
    assert read_labels(write(tmp_path, files)).files == ["a.wav", "b.wav", "c"]


def test_paths_from_another_machine_pair_but_other_folders_do_not():
    labels = Labels.of([], ["/data/north/5.wav"])
    for recording, pairs in (("D:\\rec\\5.wav", True), ("site/5.wav", True), ("/data/south/5.wav", False)):
        assert bool(pair_names(labels, [recording], "labels", print)) == pairs


def test_several_tiers_and_time_expansion(tmp_path):
    events = convert(tmp_path, LONG_TEXTGRID, "--label-column taps+calls")
    assert rows(events) == [("pond", 8.5, 8.5, 'a "tap" 2'), *TWO]
    call = {
        "start_time": 0.1,
        "end_time": 0.2,
        "low_freq": 40_000,
        "high_freq": 60_000,
        "class": "bat",
        "det_prob": 0.7,
    }
    events = convert(tmp_path, json.dumps({"id": "a.wav", "time_exp": 10, "annotation": [call]}), name="a.json")
    assert events.values.tolist() == [["a.wav", 1, 2, "bat", 0.7, 4000, 6000]]


def test_workbooks_are_read_and_written(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["About this survey"])
    sheet = book.create_sheet("events")
    for row in (["Pond, 2024"], [], ["File", "Start", "End", "Species"], ["a.wav", 0.5, 2, 7]):
        sheet.append(row)
    sheet.append(["a.wav", datetime.time(0, 1, 30), datetime.timedelta(seconds=95.5), "owl"])
    book.save(tmp_path / "survey.xlsx")
    assert rows(read_labels(tmp_path / "survey.xlsx").events) == [("a.wav", 0.5, 2, "7"), ("a.wav", 90, 95.5, "owl")]
    book.copy_worksheet(sheet)
    book.save(tmp_path / "survey.xlsx")
    with pytest.raises(InputError, match="has tables on the sheets events, events Copy"):
        read_labels(tmp_path / "survey.xlsx")
    rawsed_cli("convert", write(tmp_path, {"a.txt": "1\t2\t=1+1\n"}) / "a.txt", "-o", tmp_path / "out.xlsx")
    written = list(openpyxl.load_workbook(tmp_path / "out.xlsx").active.iter_rows())[1]
    assert [cell.value for cell in written] == ["a", 1, 2, "=1+1"] and written[3].data_type == "s"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@given(st.text("aeMnZ öüßéÉñåøœ\u2019€°µ-", min_size=1, max_size=12).map(str.strip).filter(bool))
def test_text_is_read_in_the_encodings_that_excel_writes(tmp_path_factory, encoding, word):
    label = f"x{word}x"
    folder = write(tmp_path_factory.mktemp("text"), {"a.txt": f"0.5\t1.5\t{label}\r\n".encode(encoding)})
    assert read_labels(folder / "a.txt").classes == [label]


def test_bounds_channel_and_confidence_survive_conversion(tmp_path):
    write(tmp_path, {"a.txt": f"{RAVEN}\tSpecies\tScore\n1\tSpectrogram 1\t2\t1\t2\t2096\t7725\twren\t0.75\n"})
    for step, (source, out) in enumerate(
        [("a.txt", "1/a.csv"), ("1/a.csv", "2/a.xlsx"), ("2/a.xlsx", "3/a.selections.txt")]
    ):
        rawsed_cli("convert", tmp_path / source, "-o", tmp_path / out)
        assert read_labels(tmp_path / out).events.values.tolist() == [["a", 1, 2, "wren", 0.75, 2, 2096, 7725]], step
    said = rawsed_cli("convert", tmp_path / "a.txt", "-o", tmp_path / "4/a.txt").stderr
    assert (tmp_path / "4/a.txt").read_text() == "1.000000\t2.000000\twren\n\\\t2096.000000\t7725.000000\n"
    assert "no place for the confidence" in said and "no place for the channel" in said
    assert read_labels(tmp_path / "4/a.txt").events.values.tolist() == [["a", 1, 2, "wren", 2096, 7725]]
    warbler = convert(tmp_path, "sound.files,selec,start,end,bottom.freq,top.freq\na.wav,1,1,2,2.096,7.725\n")
    assert warbler[["low_hz", "high_hz"]].values.tolist() == [[2096, 7725]]


def test_sites_stay_apart(tmp_path):
    expected = [("north/5.wav", 1, 2, "wren"), ("south/5.wav", 1, 2, "wren")]
    assert (
        rows(convert(tmp_path, "site,file,start,end,label\nnorth,5.wav,1,2,wren\nsouth,5.wav,1,2,wren\n")) == expected
    )
    by_folder = {f"{site}/day.csv": "file,start,end,label\n5.wav,1,2,wren\n" for site in ("north", "south")}
    assert rows(convert(tmp_path, by_folder)) == expected
    text = f"{RAVEN}\tBegin File\tBegin Path\tFile Offset (s)\tSpecies\n"
    text += "1\tS\t1\t1\t2\t0\t9\t5.wav\tD:\\x\\north\\5.wav\t1\twren\n"
    assert rows(convert(tmp_path, text + text.splitlines()[1].replace("north", "south"))) == expected
    audio = record(tmp_path / "audio", ["north/5.wav", "south/5.wav"])
    assert rows(convert(tmp_path, text, f"--audio {audio}")) == expected[:1]


def test_the_recordings_settle_samples_end_files_and_unknown_columns(tmp_path):
    audio = f"--audio {record(tmp_path / 'audio', ['pond.wav', 'hill.wav'])}"
    assert rows(convert(tmp_path, "4000\t16000\twren\n", f"{audio} --time-unit samples")) == [
        ("pond.wav", 0.5, 2, "wren")
    ]
    assert rows(convert(tmp_path, "start,end,label,plot\n1,2,wren,f\n", audio)) == [("pond.wav", 1, 2, "wren")]
    text = f"{RAVEN}\tBegin File\tEnd File\tFile Offset (s)\tSpecies\n"
    text += "1\tS\t1\t29\t31.5\t0\t9\tpond.wav\thill.wav\t9\towl\n"
    assert rows(convert(tmp_path, text, audio)) == [("pond.wav", 9, 10, "owl"), ("hill.wav", 0, 1.5, "owl")]
    assert "runs on into another file" in convert(tmp_path, text, status=1)


def test_a_folder_says_what_it_passes_over(tmp_path):
    files = {"a.txt": "1\t2\twren\n", "b.eaf": "<xml/>", "meta.json": "{}", "BirdNET_analysis_params.csv": "a,b\n3,0\n"}
    labels = read_labels(write(tmp_path, files))
    assert labels.files == ["a"] and "b.eaf, meta.json" in labels.notes[-1]


def paired(names, recordings):
    labels = Labels(Labels.of([]).events, names, implied_names=frozenset(names))
    return pair_names(labels, recordings, "labels", lambda message: None)


@pytest.mark.parametrize(
    ("names", "recordings"),
    [
        (["gt_1", "gt_10"], ["rec_1.flac", "rec_10.flac", "rec_2.flac"]),
        (
            ["ann_train001", "ann_train002"],
            ["nips4b_trainfile001.wav", "nips4b_trainfile002.wav", "nips4b_trainfile120.wav"],
        ),
        (["Rock_class", "Pop_class"], ["Rock_Drum.ogg", "Pop_Drum.ogg"]),
        (["north/gt_1", "south/gt_1", "south/gt_2"], ["north/rec_1.wav", "south/rec_1.wav", "south/rec_2.wav"]),
        (["pond_checked"], ["pond.wav", "hill.wav"]),
    ],
)
def test_names_pair_across_a_fixed_prefix_or_suffix(names, recordings):
    assert paired(names, recordings) == dict(zip(names, recordings, strict=False))


@pytest.mark.parametrize(
    ("names", "recordings"),
    [
        (["gt_0", "gt_1", "gt_2"], ["rec_1.wav", "rec_2.wav", "rec_3.wav"]),
        (["20240501_0500", "20240501_0600"], ["20240502_0500.wav", "20240502_0600.wav"]),
        (["site_a"], ["site_b.wav"]),
    ],
)
def test_names_that_only_look_alike_do_not_pair(names, recordings):
    assert paired(names, recordings) == {}


def test_a_pairing_must_be_the_only_one():
    with pytest.raises(InputError, match="more than one set of recordings"):
        paired(["gt_1", "gt_2"], ["left_1.wav", "left_2.wav", "right_1.wav", "right_2.wav"])


def test_milliseconds_taken_for_seconds_are_refused_before_training(tmp_path):
    labels = write(tmp_path / "labels", {"a.txt": "500\t2000\twren\n"})
    with pytest.raises(InputError, match="--time-unit"):
        labelled_recordings(record(tmp_path / "audio", ["a.wav"]), labels, print)


@pytest.mark.parametrize("text", ["onset", "start=1", "onset=", "onset=1,onset=2", "offset=1,duration=2"])
def test_bad_column_lists(text):
    with pytest.raises(InputError):
        parse_columns(text)


TASK_OPTIONS = {
    "birds": ReadOptions({"onset": "1", "duration": "2", "label": "3"}),
    "coughs": ReadOptions(unlisted_are_empty=True),
    "mice": ReadOptions(),
}


@pytest.mark.parametrize("task", TASK_OPTIONS)
def test_training_finds_the_published_times(shared, task):
    folder = shared / "tasks" / task
    found = labelled_recordings(folder / "train", folder / "train_labels_as_published", print, TASK_OPTIONS[task])
    expected = labelled_recordings(folder / "train", folder / "train.tsv", print)
    assert found.paths == expected.paths
    ours, theirs = (one.events.round(6).sort_values(COLUMNS) for one in (found, expected))
    assert ours.filename.tolist() == theirs.filename.tolist()
    np.testing.assert_allclose(ours[["onset", "offset"]], theirs[["onset", "offset"]], atol=2e-6)
    assert task != "birds" or ours.event_label.tolist() == theirs.event_label.tolist()


def test_the_drums_onsets_are_read(shared, tmp_path):
    folder = shared / "tasks/drums"
    rawsed_cli("convert", folder / "train_labels_as_published", "--audio", folder / "train", "-o", tmp_path / "out.tsv")
    assert sorted(rows(table(tmp_path / "out.tsv"))) == sorted(rows(table(folder / "train.tsv")))
