"""A made-up language of two hums, and a tiny stack that knows it."""

import csv
from dataclasses import replace

import numpy as np

from eigenliquid.model.data.schema import Field, Schema
from eigenliquid.model.estimators.model_file import Model
from eigenliquid.model.kernel import golden
from eigenliquid.model.liquid.random_design import random_design
from eigenliquid.model.stages.events import EventRule
from eigenliquid.model.stages.timing import Timing
from eigenliquid.model.training.bands import design_bank, even_edges
from helpers.released import output_of

RATE = 4000
PITCHES = {"low": 400, "<i>high": 1400}  # a name that would be markup
LOW, HIGH = PITCHES


def said(words, rate=RATE):
    """A second of faint hiss for each. A word hums from 0.3 s to 0.7 s of it."""
    sound = np.random.default_rng(0).normal(0, 20 * (rate / RATE) ** 0.5, (len(words), rate))
    times = np.arange(int(0.4 * rate)) / rate
    for second, word in zip(sound, words, strict=True):
        hum = np.sin(2 * np.pi * PITCHES.get(word, 0) * times) * np.hanning(len(times)) ** 0.25
        second[int(0.3 * rate) :][: len(times)] += 4000 * hum
    return sound.ravel().astype(np.int16)


def word_model(rows=4, columns=4, layers=2):
    """Its liquids are drawn, and its readout is a ridge regression."""
    timing = Timing(steps_per_frame=8, frames=8, max_frames=8, hop=4, bins=2, continuous=True)
    sizes = {"channels": 1, "inputs": 8, "bands": 4, "stride": 64, "dimension": 8}
    design = random_design(
        np.random.default_rng(0), rows=rows, columns=columns, layers=layers, timing=timing, **sizes
    )
    design = design.replace(bank=design_bank(even_edges(4), 64))
    words = [LOW, HIGH, ""] * 4
    embedding = golden.Stream(design).watch(said(words)[:, None]).embedding
    bins = embedding.reshape(-1, timing.hop, 8).sum(axis=1)
    states, middles = np.hstack([bins[:-1], bins[1:]]), np.arange(1, len(bins)) * 256 / RATE
    heard = np.where(abs(middles % 1 - 0.5) < 0.2, np.array(words)[middles.astype(int)], "")
    wanted, mean = heard[:, None] == np.array(["", LOW, HIGH]), states.mean(axis=0)
    spread = np.cov(states.T)
    ridge = spread + 0.05 * np.trace(spread) / 16 * np.eye(16)
    weights = np.linalg.solve(ridge, (states - mean).T @ wanted / len(states)).T
    scale = 7 / abs(weights).max()
    weights = np.rint(scale * weights).astype(int)
    bias = np.rint((scale * wanted.mean(axis=0) - weights @ mean) / timing.frames).astype(int)
    rule = EventRule(
        votes=2, threshold=int(scale / 4), hold_off=6, background=(0,), momentary=(1, 2)
    )
    classes = "quiet", LOW, HIGH
    known = {"classes": classes, "weights": weights, "bias": bias[None], "events": rule}
    task = replace(design.tasks[0], label="class", **known)
    fields = (
        Field(name="class", position=1, role="label", levels=classes, in_name=True),
        Field(name="file", position=0, role="audio"),
    )
    schema = Schema(kind="audio", fields=fields, width=1, header=True, rate=RATE)
    return Model.of(design.replace(tasks=(task,)), schema)


def detected(model, recording):
    """The times and classes that `detect` prints."""
    rows = csv.DictReader(output_of("detect", model, recording).splitlines())
    return [(float(row["time_s"]), row["class"]) for row in rows]
