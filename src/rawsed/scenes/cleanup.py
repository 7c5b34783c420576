"""DESED's clean-up of a synthesised scene's labels."""

from collections.abc import Iterable

Span = tuple[float, float, str]
_SHORTEST_MS = 250
_SMALLEST_GAP_MS = 150


def clean_events(events: Iterable[Span], duration: float, scale: float = 1.0) -> list[Span]:
    """Round to milliseconds, stretch events to 250 ms and join those of one class that are under 150 ms apart.

    `scale` multiplies all three times.
    """
    per_second = 1000 / scale
    end = round(duration * per_second)
    rounded = sorted((label, round(onset * per_second), round(offset * per_second)) for onset, offset, label in events)
    cleaned: list[tuple[int, int, str]] = []
    for label, onset, offset in rounded:
        onset = max(onset, 0)
        offset = min(offset, end)
        if cleaned:
            last_onset, last_offset, last_label = cleaned[-1]
            if last_label == label and onset - last_offset < _SMALLEST_GAP_MS:
                cleaned[-1] = (last_onset, max(last_offset, offset), label)
                continue
        if onset + _SHORTEST_MS <= end:
            cleaned.append((onset, max(offset, onset + _SHORTEST_MS), label))
    return sorted((onset / per_second, offset / per_second, label) for onset, offset, label in cleaned)
