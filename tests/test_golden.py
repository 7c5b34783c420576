import json

import pytest

from tests.golden import OUTPUTS, STORED, version_name


@pytest.mark.parametrize("part", OUTPUTS)
def test_code_with_a_declared_version_gives_that_versions_outputs(part, tmp_path):
    advice = f"if the change is meant, raise {part} in source_code/versions.py and run `python -m tests.golden`"
    stored = json.loads(STORED.read_text()).get(version_name(part), [])
    expected = [pytest.approx(one, rel=1e-3, abs=1e-5) if isinstance(one, float) else one for one in stored]
    assert OUTPUTS[part](tmp_path) == expected, advice
