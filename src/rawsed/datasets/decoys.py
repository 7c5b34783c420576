"""Random synthetic sounds of no class, which teach a model that an unfamiliar sound need not be a target."""

import numpy as np
from scipy.signal import lfilter

from rawsed.datasets.variation import random_curve

_POLES = (0.0, 0.8, 0.95, 0.99)  # from white to rumbling
_CRACKLE_SAMPLES = 64


def decoy(length: int, sample_rate: int, random: np.random.Generator) -> np.ndarray:
    """Noise, throbbing noise, crackle or a buzz, whose pitch and level wander."""

    def wander(deviation: float) -> np.ndarray:
        return np.float32(deviation) * random_curve(length, 2 ** random.uniform(-2, 2.5) / sample_rate, random)

    hertz = 2 ** (random.uniform(2.5, 10.5) + wander(random.uniform(0, 0.4)))
    ramps = (np.cumsum(hertz / sample_rate, dtype=float) % 1).astype(np.float32)
    sound = random.standard_normal(length, np.float32)
    kind = random.random()
    if kind < 0.2:
        sound *= ramps ** random.uniform(1, 6)
    elif kind < 0.35:
        bursts = np.abs(random.standard_normal(length // _CRACKLE_SAMPLES + 1, np.float32)) ** random.uniform(1, 5)
        sound *= bursts.repeat(_CRACKLE_SAMPLES)[:length]
    elif kind < 0.65:
        sound = ramps - 0.5 + sound * np.float32(10 ** random.uniform(-3, -0.7))
    coloured = lfilter([1], [1, -random.choice(_POLES)], sound).astype(np.float32)
    return coloured * 10 ** wander(random.uniform(1, 8) / 20)
