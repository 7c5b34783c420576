"""The report as one HTML page that needs nothing else."""

import base64
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from rawsed.errors import name_some
from rawsed.files import write_text
from rawsed.report.wording import heading, readable


def write_page(path: Path, **content: Any) -> None:
    loader = FileSystemLoader(Path(__file__).parent)
    environment = Environment(loader=loader, autoescape=True, undefined=StrictUndefined, trim_blocks=True)
    environment.filters |= {
        "base64": lambda data: base64.b64encode(data).decode(),
        "heading": heading,
        "name_some": name_some,
        "readable": readable,
    }
    write_text(path, environment.get_template("page.html").render(content))
