"""Small archives in DESED's official layout, and a loopback server that answers as Zenodo is reported to."""

import hashlib
import io
import json
import re
import tarfile
import threading
import zipfile
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count

import soundfile

from rawsed.desed import archives
from tests.conftest import RATE, tones

_SEEDS = count()


def wav(seconds=1.0, label=None):
    file = io.BytesIO()
    soundfile.write(file, tones(seconds, [(0, 0.6, label)] if label else [], seed=next(_SEEDS)), RATE, format="WAV")
    return file.getvalue()


def packed(name, files):
    """A tar file's member whose content is a path is a symbolic link to it."""
    out = io.BytesIO()
    if name.endswith(".zip"):
        with zipfile.ZipFile(out, "w") as zipped:
            for path, content in files.items():
                zipped.writestr(path, content)
        return out.getvalue()
    with tarfile.open(fileobj=out, mode="w:gz") as tar:
        for path, content in files.items():
            member = tarfile.TarInfo(path)
            if isinstance(content, bytes):
                member.size = len(content)
                tar.addfile(member, io.BytesIO(content))
            else:
                member.type, member.linkname = tarfile.SYMTYPE, str(content)
                tar.addfile(member)
    return out.getvalue()


def labelled(audio, table, names):
    rows = "".join(f"{name}\t0.0\t0.6\t{label}\n" for name, label in names.items())
    clips = {f"{audio}/{name}": wav(3, "low" if label == "Dog" else "NA") for name, label in names.items()}
    return clips | {table: f"filename\tonset\toffset\tevent_label\n{rows}".encode()}


def official_files():
    """Each file's content by name."""
    sounds = "audio/train/soundbank/foreground"
    held_out = ["foreground/Dog/1", "foreground/Frying_nOff/1", "background/sins/1", "background/tut-scenes-2017-dev/2"]
    clips = {"10": "train", "11": "train", "12": "validation", "13": "eval", "14": "eval"}
    contents = {
        archives.SOUND_BANK: {
            f"{sounds}/{label}/{number}.wav": wav(label=tone)
            for label, tone in (("Dog", "low"), ("Frying_nOff", "NA"))
            for number in range(3)
        }
        | {f"{sounds}/Dog/._0.wav": b"from macOS"},
        archives.FUSS: {f"fsd_data/{split}/sound/{name}.wav": wav(2) for name, split in clips.items()},
        archives.TABLES: {
            "non_target_classes.tsv": b"\tmid\n0\t/m/tick\n1\t/m/home\n",
            "mid_to_class_name.tsv": b"mids\tlabels\n/m/tick\tTick, tock\n/m/bark\tBark\n",
            "event_cooc.tsv": b"label\tDog\tFrying\nDog\t0.2\t0\nFrying\t0\t0.5\nTick, tock\t0.6\t0.5\nWind\t0.2\t0\n",
        },
        archives.FSD50K_LABELS: {
            "FSD50K.ground_truth/dev.csv": 'fname,labels,mids,split\n10,"Tick,Clock","/m/tick,/m/clock",train\n'
            "11,Bark,/m/bark,train\n12,Tick,/m/tick,val\n",
            "FSD50K.ground_truth/eval.csv": 'fname,labels,mids\n13,Tick,/m/tick\n14,"Dishes,Home","/m/dish,/m/home"\n',
        },
        archives.PUBLIC_EVALUATION: labelled(
            "dataset/audio/eval/public", "dataset/metadata/eval/public.tsv", {"a.wav": "Dog", "b.wav": "Frying"}
        ),
        archives.SCENES: {},
    }
    for split in ("train", "validation"):
        place = f"{split}/synthetic21_{split}/soundscapes"
        names = {"0.wav": "Dog", "1.wav": "Frying"}
        contents[archives.SCENES] |= labelled(f"dcase_synth/audio/{place}", f"dcase_synth/metadata/{place}.tsv", names)
    for collection, kept, other in ((archives.SINS, "other", "cooking"), (archives.TUT, "home", "beach")):
        parts = dict(enumerate(archives.audio_parts(collection)))
        meta = "".join(f"audio/{number}.wav\t{kept if number < 3 else other}\ts1\n" for number in parts)
        contents[f"{collection}.meta.zip"] = {f"{collection}/meta.txt": meta}
        for number, part in parts.items():
            contents[part] = {f"{collection}/audio/{number}.wav": wav(10 if number < 3 else 0.1)}
    listed = "filepath\n" + "".join(f"audio/validation/soundbank/{path}.wav\n" for path in held_out)
    return {name: packed(name, files) for name, files in contents.items()} | {archives.VALIDATION_LIST: listed.encode()}


class Handler(BaseHTTPRequestHandler):
    """The server's `faults` are used up one download at a time."""

    def do_GET(self):
        if self.headers["User-Agent"].startswith("python-requests"):
            return self.answer(403, b"")
        listing = re.fullmatch(r"/api/records/(\d+)/files()", self.path)
        record, name = (listing or re.fullmatch(r"/records/(\d+)/files/(.+)\?download=1", self.path)).groups()
        names = {key for files in archives.RECORDS.values() for key in files if files[key] == int(record)}
        files = {key: content for key, content in self.server.files.items() if key in names}
        if not name:
            entries = [
                {"key": key, "size": len(content), "checksum": f"md5:{hashlib.md5(content).hexdigest()}"}
                for key, content in files.items()
            ]
            return self.answer(200, json.dumps({"entries": entries}).encode())
        fault = self.server.faults.pop(0) if self.server.faults else None
        start = int(re.search(r"\d+", self.headers.get("Range", "0"))[0]) * (fault != "no ranges")
        self.server.downloads.append((name, start))
        content = files[name][start:]
        if fault in (429, 404, 500):
            return self.answer(fault, b"")
        sent = {"cut": content[: len(content) // 2], "damaged": content[::-1], "longer": content * 2}.get(
            fault, content
        )
        return self.answer(206 if start else 200, sent, max(len(sent), len(content)))

    def answer(self, status, body, length=None):
        self.send_response(status)
        self.send_header("Content-Length", str(length or len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


@contextmanager
def serving(files):
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.files, server.faults, server.downloads = files, [], []
        server.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()
