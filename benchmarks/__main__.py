"""Every speed benchmark, on one core: python -m benchmarks DATA [models synthesis ...]

DATA holds soundbank/ and metric_cases/. Synthesis needs SoX and FFmpeg, which Scaper renders with.
"""

import argparse
import tempfile
from pathlib import Path

from benchmarks import detection, models, scaling, scoring, synthesis, training
from rawsed.runtime import prepare_process

PARTS = {"models": lambda data, scratch: models.main([])}
PARTS |= {part.__name__.rpartition(".")[2]: part.run for part in (synthesis, scoring, training, detection, scaling)}

parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
parser.add_argument("data", type=Path)
parser.add_argument("parts", nargs="*", default=list(PARTS))
options = parser.parse_args()
prepare_process(1)
for name in options.parts:
    with tempfile.TemporaryDirectory() as scratch:
        PARTS[name](options.data, Path(scratch))
