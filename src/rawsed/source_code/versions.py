"""The parts of rawsed that keys cover by a declared version, so that tidying them redoes nothing.

Raise a version when its code gives another result for input that it took before. tests/test_golden.py fails until then.
"""

DATA = 1  # reading and writing audio and the study's own tables
LABELS = 2  # reading the user's label files, and holding out validation recordings
FIT = 2  # the training loop, and the tuning of the post-processing

# Paths in the package. Their source is in no key, and their imports are not followed.
DATA_CODE = ("audio/reading.py", "audio/writing.py", "labels")
FIT_CODE = (
    *(f"training/{name}.py" for name in ("checkpoint", "configuration", "fit", "length", "loop", "observer", "recipe")),
    *(f"datasets/{name}.py" for name in ("batch", "dataset", "sizing")),
    *(f"models/{name}.py" for name in ("registry", "spec", "starting", "user_code")),
    "detection",
    "evaluation",
    "runtime.py",
)
WITHOUT_EFFECT = (
    *(f"{name}.py" for name in ("__init__", "checking", "compatibility", "errors", "files", "mlflow_runs", "outputs")),
    *(f"study/{name}.py" for name in ("gpus", "keys", "safekeeping")),
    "desed/zenodo.py",
    "detection/picture.py",
    "models/devices.py",
)
