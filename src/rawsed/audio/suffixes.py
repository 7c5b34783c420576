"""The endings of audio files' names."""

AUDIO_SUFFIXES = frozenset(
    {".wav", ".wave", ".bwf", ".rf64", ".w64", ".aif", ".aiff", ".aifc", ".au", ".snd", ".caf", ".sph", ".nist", ".voc"}
    | {".flac", ".wv", ".ape", ".tta"}
    | {".ogg", ".oga", ".opus", ".mp3", ".mp2", ".m4a", ".m4b", ".aac", ".wma", ".amr", ".ac3", ".mka", ".weba"}
    | {".mp4", ".m4v", ".mov", ".3gp", ".webm", ".mkv", ".avi", ".wmv", ".ogv", ".mpg", ".mpeg", ".mts"}
)
# Labels, notes and pictures, which often lie beside recordings.
COMPANION_SUFFIXES = frozenset(
    {".txt", ".ann", ".tsv", ".csv", ".xlsx", ".json", ".jams", ".textgrid", ".rttm", ".xml", ".md", ".log", ".pdf"}
    | {".png", ".jpg", ".jpeg", ".ini", ".db", ".model"}
)
