"""The built wheel, away from the checkout."""

import shutil

from rawsed.files import visible_files
from tests.conftest import ROOT
from tests.studies import shell


def test_the_wheel_holds_every_file_and_starts_a_study(tmp_path):
    shell(ROOT, f"hatchling build --target wheel --directory '{tmp_path}'")
    shutil.unpack_archive(next(tmp_path.glob("*.whl")), site := tmp_path / "site", "zip")
    sources = [path for path in visible_files(ROOT / "src") if "__pycache__" not in path.parts]
    assert all((site / path.relative_to(ROOT / "src")).is_file() for path in sources)
    commands = "python -c 'import rawsed; print(rawsed)' && rawsed init study && cd study && snakemake --dry-run all"
    printed = shell(tmp_path, f"export PYTHONPATH='{site}' && {commands}")
    assert str(site) in printed and "evaluate" in printed
