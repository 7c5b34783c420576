"""The adapters for Scaper, sed_eval, psds_eval and sed_scores_eval."""

import json
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from psds_eval import PSDSEval

from benchmarks.scoring import older_libraries
from rawsed.compatibility import WritableTable, psds_eval_class

pytestmark = pytest.mark.filterwarnings("ignore:::psds_eval")

LIBRARIES = {"scaper": "import_scaper", "sed_eval": "import_sed_eval", "psds_eval": "psds_eval_class"}
AFTER_IMPORT = """
import json, logging, sys
from importlib.util import find_spec
import numpy
from rawsed import compatibility

def state():
    # find_spec raises for a stand-in that is still in sys.modules.
    return [hasattr(numpy, "Inf"), bool(find_spec("pkg_resources")), logging.getLogger("sox").disabled]

before = state()
getattr(compatibility, sys.argv[1])()
print(json.dumps([before, state(), list(sys.modules)]))
"""
POINTS = st.lists(st.tuples(st.integers(0, 20), st.floats(0, 1)), min_size=1, max_size=8)


@pytest.mark.parametrize("library", LIBRARIES)
def test_an_adapter_imports_only_its_library_and_leaves_the_process_as_it_was(library):
    command = [sys.executable, "-c", AFTER_IMPORT, LIBRARIES[library]]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    before, after, modules = json.loads(result.stdout)
    assert after == before
    assert LIBRARIES.keys() & modules == {library}
    assert not result.stderr


@given(POINTS)
def test_the_staircase_is_psds_evals_own(points):
    xp, yp = np.array(points).T
    x = np.arange(22.0)
    with older_libraries():
        expected = PSDSEval.step_curve(x, xp, yp)
    assert psds_eval_class().step_curve(x, xp, yp).tolist() == expected.tolist()


@given(POINTS, st.sampled_from([None, 0.5, 7, 10.5, 100]))
def test_the_area_is_psds_evals_own(points, max_x):
    x, y = np.array(sorted(points)).T
    with older_libraries():
        expected = PSDSEval._auc(x, y, max_x, decreasing_y=True)
    assert psds_eval_class()._auc(x, y, max_x, decreasing_y=True) == expected


def test_columns_of_a_writable_table_can_be_written_without_changing_it():
    table = WritableTable(np.ones((2, 3)), columns=["a", "b", "c"])
    table[["b", "c"]].to_numpy()[:] = 0
    assert table.to_numpy().tolist() == [[1, 1, 1], [1, 1, 1]]
