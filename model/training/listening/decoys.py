"""Made-up phrases, cut together from the filter bank's frames of the user's own takes.

Against running speech alone, a model learns that its word is any phrase between two silences. A
decoy is a take whose word has been replaced, wholly or in part, so only the word tells them apart.
The words are cut together too, or a join would pass for the sign of a decoy.
"""

from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from eigenliquid.model.training.tuning.rough import OCTAVE
from eigenliquid.model.training.tuning.twin import Singles

_LOUD_OCTAVES, _LEAST_LOUD_FRAMES = 2, 6  # a knock or a clap is over sooner
_OUTLINE_FRAMES, _ORDERED = 12, 0.7  # the share of a word's takes that are not alike backwards
_LEAST_CHANGE = 0.007  # a beep has under a third of this, and "up" over three times it
_MOST_BANDS = 0.8
_DENSE_OCTAVES, _DENSE_SHARE, _TRIES = 3.3, 0.6, 20  # a phrase is mostly near its peak
_SYLLABLE_FRAMES = (5, 16)
_TALK_FRAMES = 2**14  # of babble, where there is no other talk
_SHORT_WORD_FRAMES, _SYLLABLES = 36, 0.4  # the rest of babble is short words
_PAUSES = 0.05  # for each syllable of babble
_PHRASE_FRAMES, _PAUSE_FRAMES = (30, 90), (12, 45)  # into which talk is cut
_QUIET, _DYING_OCTAVES = 0.05, 0.8  # the quantile of talk that a pause has, and a frame's fall


class Phrase(NamedTuple):
    """Frames, with the quiet on either side of them."""

    before: Singles
    body: Singles
    after: Singles
    label: int | None  # None for a decoy
    group: int  # of the take that it is from

    @property
    def frames(self) -> NDArray[np.int16]:
        return np.rint(np.vstack([self.before, self.body, self.after]).clip(0)).astype(np.int16)


def words_among(events: Sequence[Phrase]) -> list[Phrase]:
    """Those of classes that are like speech. Part of a beep, or a beep backwards, is a beep."""
    by_class = defaultdict(list)
    for event in events:
        if len(event.body) >= _LEAST_LOUD_FRAMES:
            by_class[event.label].append(event)
    return [event for own in by_class.values() if _is_word(own) for event in own]


def _is_word(events: Sequence[Phrase]) -> bool:
    """Whether they last, and change in colour in an order that they share."""
    levels = [event.body.max(axis=1) for event in events]
    loud = np.median([np.sum(each > each.max() - _LOUD_OCTAVES * OCTAVE) for each in levels])
    outlines = np.array([_resized(event.body, _OUTLINE_FRAMES) for event in events])
    outlines -= outlines.mean(axis=1, keepdims=True)
    outlines -= outlines.mean(axis=2, keepdims=True)
    others = outlines.sum(axis=0) - outlines
    ordered = ((outlines - outlines[:, ::-1]) * others).sum(axis=(1, 2)) > 0
    change = np.median([_change_of_colour(event.body) for event in events])
    return bool(
        loud >= _LEAST_LOUD_FRAMES and ordered.mean() >= _ORDERED and change > _LEAST_CHANGE
    )


def _change_of_colour(frames: Singles) -> float:
    """The share of the energy that one spectrum, rising and falling, cannot account for."""
    energies = np.linalg.svd(np.exp2((frames - frames.max()) / OCTAVE), compute_uv=False) ** 2
    return float(1 - energies[0] / energies.sum())


def stirring_classes(words: Sequence[Phrase]) -> set[int | None]:
    """Those that rise in most bands. A tone would not wake a chip that sleeps."""
    shares = defaultdict(list)
    for word in words:
        rise = word.body.max(axis=0) - np.median(word.before, axis=0)
        shares[word.label].append(np.mean(rise > OCTAVE))
    return {label for label, own in shares.items() if np.median(own) > _MOST_BANDS}


class Splicer:
    """Cuts `words` together with each other and with `talk`, which is frames of ambient sound."""

    def __init__(
        self, words: Sequence[Phrase], talk: NDArray[np.int16] | None, rng: np.random.Generator
    ) -> None:
        self._words, self._rng = words, rng
        self._by_class = defaultdict(list)
        for word in words:
            self._by_class[word.label].append(word)
        # A phrase of several syllables is rare in speech, and may well have a command behind it.
        self._are_short = np.median([len(word.body) for word in words]) <= _SHORT_WORD_FRAMES
        self._talk = self.babble(_TALK_FRAMES) if talk is None or not len(talk) else talk

    def decoy(self) -> Phrase:
        word = self._any(self._words)
        makers: dict[Callable[[Phrase], Singles], float] = {
            self._other_phrase: 0.35,
            self._other_sounds_in_its_rhythm: 0.15,
            self._half_replaced: 0.25,
            self._out_of_order: 0.25,
        }
        make = list(makers)[np.searchsorted(np.cumsum(list(makers.values())), self._rng.random())]
        return word._replace(body=make(word), label=None)

    def word(self, *, before_talk: bool) -> Phrase:
        """One take's beginning and another's end, at an uneven pace."""
        word, rng = self._any(self._words), self._rng
        other, share = self._any(self._by_class[word.label]).body, rng.uniform(0.25, 0.75)
        other = self._matched(other, word.body) if rng.random() < 0.6 else word.body
        parts = word.body[: round(share * len(word.body))], other[round(share * len(other)) :]
        body = np.concatenate([_resized(p, len(p) * rng.uniform(0.87, 1.15)) for p in parts])
        if before_talk:  # as when a command follows
            talk, gap = self._matched(self._speech(len(word.after)), body), rng.integers(5, 16)
            talk[:gap] = word.after[:gap]
            word = word._replace(after=np.maximum(talk, word.after))
        return word._replace(body=body)

    def babble(self, frames: int) -> NDArray[np.int16]:
        """Syllables of the words in any order and with few pauses, as in running speech.

        That is full of words as short as "no" or "up", so such a word counts only by itself.
        """
        parts, rng, size = [], self._rng, 0
        voice = self._any(self._words)
        while size < frames:
            part = _loud_part(self._any(self._words).body)
            if not self._are_short or rng.random() < _SYLLABLES:
                part = self._syllable()
            part = self._matched(part, voice.body) - rng.uniform(0, 1.5 * OCTAVE)
            part = _resized(part, len(part) * rng.uniform(0.5, 1))
            if rng.random() < _PAUSES:
                part, voice = voice.after[: rng.integers(5, 30)], self._any(self._words)
            parts.append(part)
            size += len(part)
        found = np.concatenate(parts)
        found[1:] = np.maximum(found[1:], found[:-1] - 2 * OCTAVE)  # as the bank's energies die
        return np.rint(found.clip(0)).astype(np.int16)

    def _other_phrase(self, word: Phrase) -> Singles:
        found = self._matched(self._speech(len(word.body) * self._rng.uniform(0.6, 1.3)), word.body)
        places = np.arange(len(found), dtype=np.float32)
        fall = (1 - places / self._rng.uniform(1, 3)).clip(0)
        fall += (1 - places[::-1] / self._rng.uniform(3, 12)).clip(0)
        quiet = np.median(word.before[-8:], axis=0)
        return np.maximum(found - 3 * OCTAVE * fall[:, None], quiet)

    def _other_sounds_in_its_rhythm(self, word: Phrase) -> Singles:
        found = self._matched(self._speech(len(word.body)), word.body)
        lift = word.body.max(axis=1, keepdims=True) - found.max(axis=1, keepdims=True)
        return np.maximum(found + lift, np.median(word.before[-8:], axis=0))

    def _half_replaced(self, word: Phrase) -> Singles:
        body, rng = word.body, self._rng
        other = self._any(self._words)
        if other.label == word.label or rng.random() < 0.5:
            found = self._other_phrase(word)
        else:
            found = self._matched(other.body, body)
        share = rng.uniform(0.4, 0.6)
        first, second = (body, found) if rng.random() < 0.5 else (found, body)
        return np.concatenate(
            [first[: round(share * len(first))], second[round(share * len(second)) :]]
        )

    def _out_of_order(self, word: Phrase) -> Singles:
        body, how = word.body, self._rng.integers(3)
        if how == 0:
            return body[::-1]
        if how == 1:
            return np.roll(body, round(len(body) * self._rng.uniform(0.35, 0.65)), axis=0)
        count = round(len(body) / np.mean(_SYLLABLE_FRAMES)) + 1
        return np.concatenate([self._matched(self._syllable(), body) for _ in range(count)])

    def _syllable(self) -> Singles:
        """Less than half of a word, and sometimes backwards."""
        body, rng = self._any(self._words).body, self._rng
        length = min(int(rng.integers(*_SYLLABLE_FRAMES)), len(body) // 2)
        start = rng.integers(len(body) - length + 1)
        return body[start : start + length][:: -1 if rng.random() < 0.3 else 1]

    def _speech(self, length: float) -> Singles:
        """So many frames of the talk with no long pause, at the slower pace of a lone phrase."""
        steps = np.arange(max(round(length), 2)) * self._rng.uniform(0.55, 1)
        starts = self._rng.integers(len(self._talk), size=(_TRIES, 1))
        tries = self._talk.take(starts + steps.astype(int), axis=0, mode="wrap")
        levels = tries.max(axis=2)
        near = levels > levels.max(axis=1, keepdims=True) - _DENSE_OCTAVES * OCTAVE
        return tries[np.argmax(near.mean(axis=1) > _DENSE_SHARE)].astype(np.float32)

    def _matched(self, frames: Singles, like: Singles) -> Singles:
        """As loud as `like`, and some of the way to its colour."""
        frames = frames + self._rng.random() * (like.max(axis=0) - frames.max(axis=0)) / 2
        return frames + (like.max() - frames.max())

    def _any(self, words: Sequence[Phrase]) -> Phrase:
        return words[int(self._rng.integers(len(words)))]


def with_pauses(talk: Singles, rng: np.random.Generator) -> Singles:
    """(samples, frames, words), cut into lone phrases. Read speech has too few of those."""
    samples, frames, _ = talk.shape
    shortest, longest = np.transpose([_PHRASE_FRAMES, _PAUSE_FRAMES])
    lengths = rng.integers(shortest, longest, (samples, frames // shortest.sum() + 1, 2))
    edges = lengths.reshape(samples, -1).cumsum(axis=1)
    paused = np.array([each.searchsorted(np.arange(frames)) % 2 for each in edges])[..., None]
    cut = np.where(paused, np.quantile(talk, _QUIET, axis=1, keepdims=True), talk)
    fallen = _DYING_OCTAVES * OCTAVE * np.arange(frames, dtype=np.float32)[:, None]
    return np.where(paused, np.maximum.accumulate(cut + fallen, axis=1) - fallen, cut)


def _loud_part(frames: Singles) -> Singles:
    levels = frames.max(axis=1)
    loud = np.flatnonzero(levels > levels.max() - _DENSE_OCTAVES * OCTAVE)
    return frames[loud[0] : loud[-1] + 1]


def _resized(frames: Singles, length: float) -> Singles:
    count = max(round(length), 1)
    return frames[((np.arange(count) + 0.5) * len(frames) / count).astype(int)]
