"""Write a made-up set like surface EMG: a gesture is how strong each channel's noise is.

python benchmarks/emg_like.py emg.ts
"""

import sys
from pathlib import Path

import numpy as np

GESTURES, CHANNELS, READINGS, TAKES = 6, 8, 40, 150
TAKE_SPREAD = 0.25  # of the log amplitude, between takes of one gesture


def main(path: Path) -> None:
    rng = np.random.default_rng(0)
    patterns = rng.normal(0, 0.4, (GESTURES, CHANNELS))
    classes = " ".join(map(str, range(GESTURES)))
    lines = ["@problemName emg", f"@classLabel true {classes}", "@data"]
    for gesture in list(range(GESTURES)) * TAKES:
        amplitudes = np.exp(rng.normal(patterns[gesture], TAKE_SPREAD))
        noise = amplitudes[:, None] * rng.normal(size=(CHANNELS, READINGS))
        channels = (",".join(f"{value:.3f}" for value in channel) for channel in noise)
        lines.append(":".join([*channels, str(gesture)]))
    path.write_text("\n".join(lines))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
