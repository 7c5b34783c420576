"""The files on Zenodo that each of DESED's sets is made from."""

SINS = "DCASE2018-task5-dev"
TUT = "TUT-acoustic-scenes-2017-development"
SOUND_BANK = "DESED_synth_soundbank.tar.gz"
VALIDATION_LIST = "soundbank_validation.tsv"
FUSS = "FUSS_fsd_data.tar.gz"
FSD50K_LABELS = "FSD50K.ground_truth.zip"
TABLES = "meta_infos_2021.tar.gz"
SCENES = "dcase_synth.zip"
PUBLIC_EVALUATION = "DESED_public_eval.tar.gz"


def audio_parts(collection: str) -> list[str]:
    """The names of the zip files that hold a collection's audio."""
    count = {SINS: 23, TUT: 10}[collection]
    return [f"{collection}.audio.{part}.zip" for part in range(1, count + 1)]


_NON_TARGETS = {FUSS: 3743844, FSD50K_LABELS: 4060432, TABLES: 4569096}
# For each set, its files' names and records.
RECORDS = {
    "bank": dict.fromkeys([SOUND_BANK, VALIDATION_LIST], 4307908)
    | dict.fromkeys([f"{SINS}.meta.zip", *audio_parts(SINS)], 1247102)
    | dict.fromkeys([f"{TUT}.meta.zip", *audio_parts(TUT)], 400515)
    | _NON_TARGETS,
    "non_targets": _NON_TARGETS,
    "scenes": {SCENES: 6026841},
    "public_evaluation": {PUBLIC_EVALUATION: 4560759},
}
