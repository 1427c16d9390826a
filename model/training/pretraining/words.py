"""A second lesson of pretraining: to name the word that has just been said, from time bins.

Phonemes alone leave a stream that suits no readout of whole words. This readout is of the kind
that a user's words will get, and is thrown away afterwards.
"""

import numpy as np
from scipy.special import softmax

from eigenliquid.model.chip.arrays import Floats, Integers
from eigenliquid.model.training.pretraining.corpus import NO_WORD, Corpus
from eigenliquid.model.training.tuning.adam import Adam
from eigenliquid.model.training.tuning.readout import Pooling, TunedReadout
from eigenliquid.model.training.tuning.twin import Singles

_HOP, _BINS = 8, 6
_MOST_WORDS, _LEAST_TIMES = 500, 6  # and how often each must be said
_WEIGHT = 0.4  # beside the phonemes
_RATE, _PACE = 0.01, 0.05  # of learning, and of following the stream's mean


class WordLesson:
    def __init__(self, corpus: Corpus, width: int, updates: int, rng: np.random.Generator) -> None:
        said = corpus.words[np.diff(corpus.words, prepend=NO_WORD) != 0]
        times = np.bincount(said[said != NO_WORD], minlength=1)
        known = np.argsort(-times, kind="stable")[:_MOST_WORDS]
        known = known[: max(np.count_nonzero(times[known] >= _LEAST_TIMES), 1)]
        places = np.full(len(times) + 1, NO_WORD)
        places[known] = np.arange(len(known))
        self._words, self._ages = places[corpus.words], corpus.ages
        # This goes half-way to equal shares, so that a few common words do not have it all.
        frames = np.bincount(self._words + 1, minlength=len(known) + 1)[1:].clip(1)
        self._weights = np.append(frames.sum() / np.sqrt(frames).sum() / np.sqrt(frames), 0)
        self._readout = TunedReadout(width, _BINS, [len(known)], 0, rng)
        self._solver = Adam([self._readout.parameters], updates, _RATE)

    def slope(self, places: Floats, stream: Singles) -> Singles:
        """Learn from the stream of excerpts at these `places`, and give its gradient."""
        pace = max(_PACE, 1 / (self._solver.done + 1))
        scores = self._readout.forward(stream, Pooling.of_hops(stream.shape[1], _HOP), pace)
        wanted = self._wanted(places)
        slope = softmax(scores, axis=2)
        slope[(*np.indices(wanted.shape, sparse=True), wanted)] -= 1
        slope *= self._weights[wanted][..., None] * _WEIGHT / len(places)
        of_readout, of_stream = self._readout.backward(slope)
        self._solver.step([of_readout])
        return of_stream

    def _wanted(self, places: Floats) -> Integers:
        """For each window, the word that it holds whole."""
        lasts = places[:, _BINS * _HOP - 1 :: _HOP].astype(int)
        lengths = lasts - places[:, ::_HOP][:, : lasts.shape[1]]
        return np.where(self._ages[lasts] <= lengths, self._words[lasts], NO_WORD)
