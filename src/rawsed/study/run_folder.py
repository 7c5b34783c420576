"""Training one run of the study so that it can resume, and storing what it made."""

import os
import platform
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch

from rawsed.detection.detector import Detector
from rawsed.detection.model_file import save
from rawsed.files import write_json
from rawsed.runtime import prepare_process
from rawsed.study.gpus import claim_device
from rawsed.study.keys import WORK
from rawsed.study.tracking import tracked_training
from rawsed.training.loop import Training


class RunFolder:
    def __init__(self, output: Path, tracking: dict[str, Any], device: torch.device) -> None:
        self.output, self.folder, self.tracking, self.device = output, output.parent, tracking, device
        # Snakemake deletes a failed job's outputs, so the latest epoch is kept elsewhere until the end.
        self.resume = WORK / "resume" / self.folder.name / "checkpoint.pt"

    def train(self, training: Training, parent: Path | None = None) -> None:
        with tracked_training(self.folder.name, self.tracking, training.epochs, not self.resume.exists()) as observer:
            write_json(self.folder / "history.json", training.run(observer, self.resume, parent))

    def store(self, detector: Detector) -> None:
        processor = f"{platform.machine()} CPU ({torch.backends.cpu.get_cpu_capability()}, {os.cpu_count()} cores)"
        device = torch.cuda.get_device_name(self.device) if self.device.type == "cuda" else processor
        parameters = sum(values.numel() for values in detector.network.parameters())
        facts = {"device": device, "threads": torch.get_num_threads(), "torch": torch.__version__}
        write_json(self.folder / "facts.json", facts | {"parameters": parameters})
        shutil.copyfile(self.resume, self.folder / "checkpoint.pt")
        save(detector, self.output)
        shutil.rmtree(self.resume.parent)


@contextmanager
def run_folder(output: Path, tracking: dict[str, Any], threads: int, seed: int) -> Iterator[RunFolder]:
    """The first network built inside gets the seed's initial weights."""
    prepare_process(threads)
    with claim_device(WORK / "locks") as device:
        torch.manual_seed(seed)
        yield RunFolder(output, tracking, device)
