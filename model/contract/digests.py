"""How a design's parts become a SHA-256 that is the same on every machine."""

import hashlib

import numpy as np


def digest_of(parts: tuple[object, ...]) -> bytes:
    """Of nested tuples of arrays, numbers and text. Stored models and boards depend on it."""
    digest = hashlib.sha256()

    def absorb(part: object) -> None:
        if isinstance(part, tuple):
            digest.update(b"(%d" % len(part))
            for item in part:
                absorb(item)
        elif isinstance(part, np.ndarray):
            digest.update(str(part.shape).encode())
            digest.update(part.astype(f"<{part.dtype.kind}8").tobytes())
        else:
            digest.update(f"{len(str(part))}:{part}".encode())

    absorb(parts)
    return digest.digest()
