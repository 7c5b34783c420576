"""The endings of the names of audio files, and of the files that lie beside them."""

AUDIO_SUFFIXES = frozenset(
    {".wav", ".wave", ".bwf", ".rf64", ".w64", ".aif", ".aiff", ".aifc", ".au", ".snd", ".caf", ".sph", ".nist", ".voc"}
    | {".flac", ".wv", ".ape", ".tta"}
    | {".ogg", ".oga", ".opus", ".mp3", ".mp2", ".m4a", ".m4b", ".aac", ".wma", ".amr", ".ac3", ".mka", ".weba"}
    | {".mp4", ".m4v", ".mov", ".3gp", ".webm", ".mkv", ".avi", ".wmv", ".ogv", ".mpg", ".mpeg", ".mts"}
)
LABEL_SUFFIXES = frozenset({".tsv", ".csv", ".txt", ".ann", ".xlsx", ".jams", ".json", ".textgrid", ".rttm"})
# Labels, notes and pictures, which often lie beside recordings.
COMPANION_SUFFIXES = LABEL_SUFFIXES | {".xml", ".md", ".log", ".pdf", ".png", ".jpg", ".jpeg", ".ini", ".db", ".model"}
