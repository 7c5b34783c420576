"""What the field calls its columns. To read another tool's tables, add its headings here."""

import re
import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import takewhile


def _keys(text: str) -> tuple[str, ...]:
    return tuple(text.split())


# For each role, the keys of its headings, best first. A key has no case, spaces, punctuation or unit.
KEYS = {
    "file": _keys(
        "filename beginpath beginfile infile file audiofile audiofilename soundfile soundfiles recording filepath "
        "audiopath sourcefile path fname clip audio wavfile wav wavname fileid audioid recordingid recordingname "
        "clipid clipname segmentid ytid videoid"
    ),
    "folder": _keys("folder subfolder directory dir"),
    "site": _keys("site siteid location station deployment recorder indir"),
    "onset": _keys(
        "onset eventonset begintime starttime start begin onsets onsettime eventstart tstart timestart tmin xmin from "
        "time timestamp"
    ),
    "offset": _keys(
        "offset eventoffset endtime end stop stoptime offsets offsettime eventend finish tend timeend tmax xmax to"
    ),
    "duration": _keys("duration deltatime dur length eventduration"),
    "label": _keys(
        "eventlabel label annotation species class event commonname calltype manualid autoid scientificname "
        "speciescode speciesname classname classlabel eventtype soundevent sound category tag tags labels "
        "positivelabels"
    ),
    "confidence": _keys("confidence detprob score probability prob conf"),
    "channel": _keys("channel"),
    "low_hz": _keys("lowhz lowfreq lowfrequency lowf fmin minfreq minf freqmin freqlow bottomfreq"),
    "high_hz": _keys("highhz highfreq highfrequency highf fmax maxfreq maxf freqmax freqhigh topfreq"),
    # Raven's, for a table that spans several files or was checked
    "selection": _keys("selection"),
    "file_offset": _keys("fileoffset"),
    "end_file": _keys("endpath endfile"),
    "valid": _keys("valid present presence"),
}
# Columns that hold neither a time, a class nor a recording's name.
_ASIDE = _keys(
    "view notes note comment comments remarks annotator verified checked classprob individual selec index unnamed0 "
    "annotationfile lat lon latitude longitude week overlap sensitivity minconf specieslist model date"
)
# Label columns that name the same thing, so that the best can be taken without asking.
SAME_LABELS = (_keys("species commonname scientificname speciescode speciesname"), _keys("manualid autoid"))
# Columns that might hold the class, but not a recording's name.
NEVER_FILES = _keys("sex age quality certainty observer behaviour behavior context call type stage")
KNOWN_KEYS = {key for keys in (*KEYS.values(), _ASIDE) for key in keys}
_UNITS = {
    "s": _keys("s sec secs second seconds"),
    "ms": _keys("ms msec msecs millis millisecond milliseconds"),
    "min": _keys("min mins minute minutes"),
    "samples": _keys("sample samples samp"),
    "hz": _keys("hz"),
    "khz": _keys("khz"),
}
UNIT_OF_WORD = {word: unit for unit, words in _UNITS.items() for word in words}


@dataclass(frozen=True)
class Dialect:
    """A tool whose tables have all of the `marks`, and use some headings in their own way."""

    marks: tuple[str, ...]
    keys: Mapping[str, tuple[str, ...]] = field(default_factory=dict)  # in place of those in KEYS
    names_every_file: bool = False  # so no unknown column holds recordings' names
    first_channel: int = 1
    frequency_unit: str = "hz"
    lists_classes: bool = False  # in rows without an onset


RAVEN = Dialect(("begintime", "selection"), names_every_file=True)
DIALECTS = {
    "Raven": RAVEN,
    "Kaleidoscope": Dialect(
        ("infile", "offset", "duration"),
        {"onset": ("offset",), "offset": (), "low_hz": (), "high_hz": ()},  # its Fmin is in Hz or kHz, by mode
        first_channel=0,
    ),
    "DAS": Dialect(("name", "startseconds"), {"label": (*KEYS["label"], "name")}, first_channel=0, lists_classes=True),
    "batdetect2": Dialect(("detprob", "classprob"), names_every_file=True),
    "warbleR": Dialect(("soundfiles", "selec"), frequency_unit="khz"),
}


@dataclass(frozen=True)
class Heading:
    """A column's heading, reduced to a key and a unit.

    `Begin Time (s)`, R's `Begin.Time..s.` and `beginTimeSeconds` all have the key "begintime" and the unit "s".
    """

    text: str
    whole_key: str  # with the unit
    key: str
    unit: str | None


def words_of(text: str) -> list[str]:
    spaced = re.sub(r"(?<=[a-z]{2})(?=[A-Z])", " ", unicodedata.normalize("NFKC", text))
    return re.findall(r"[^\W_]+", spaced.casefold())


@lru_cache(10_000)
def parse_heading(text: str) -> Heading:
    words = words_of(text)
    whole_key = "".join(words)
    if "ss" in words[1:]:  # a pattern, as in ELAN's `Begin Time - hh:mm:ss.ms`
        before_pattern = takewhile(lambda word: word not in ("h", "hh", "mm", "ss"), words)
        return Heading(text, whole_key, "".join(before_pattern), "s")
    ends_in_unit = len(words) > 1 and words[-1] in UNIT_OF_WORD
    if not ends_in_unit or (words[-1] == "min" and whole_key in KNOWN_KEYS):  # such as t_min
        return Heading(text, whole_key, whole_key, None)
    if words[-1] in ("hz", "khz") and words[:-1] in (["low"], ["high"]):  # without the unit, these may be classes
        return Heading(text, whole_key, f"{words[0]}hz", words[-1])
    name = words[:-2] if words[-2] == "in" else words[:-1]
    return Heading(text, whole_key, "".join(name), UNIT_OF_WORD[words[-1]])
