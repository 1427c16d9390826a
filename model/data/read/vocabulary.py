"""Words that are likelier the name of a class, and words that are likelier a person's or a day's.

They decide nothing. They only show when a folder has a second likely reading, which is refused.
"""

from collections.abc import Collection

from eigenliquid.model.data.tables.cells import words_of

_CLASSES = """
abnormal anomalous anomaly ascend background bad bend bike broken circle clap clean climb close
cough cycle damaged descend double down downstairs drink drive eat fall fault faulty fist flex flick
go good grasp hand healthy hello idle imbalance jog jump knock lay left lie lift lying misaligned no
noise normal off ok on open pinch punch quiet rest right roll rotate run shake silence sit sleep
snap speech squat stair stairs stand still stop stroll sway swing swipe talk tap throw tilt turn
twist type unknown up updown upstairs walk wave worn yes zero one two three four five six seven
eight nine"""
_OCCASIONS = """
monday tuesday wednesday thursday friday saturday sunday mon tue wed thu fri morning evening me
adam ahmed alex ali alice amy ana andrew ann anna anne ben bob carl carlos carol charlie chen chris
dan daniel dave david ed elena emily emma eric eva eve frank fred george hans helen ivan jack james
jan jane jim joe john jose julia kate kim laura lee leo li lisa lucy luis maria mary matt max mia
michael mike nick nina olga omar paul peter priya raj rob sam sara sarah sofia sophie steve sue tim
tom wei yuki zoe"""


def speak_of_classes(names: Collection[str]) -> bool:
    """Whether any of these has such a word, as in "walking" or "fall_forward"."""
    stems = set(_CLASSES.split())
    forms = stems | {f"{s}ing" for stem in stems for s in (stem, stem[:-1], stem + stem[-1])}
    return any(not forms.isdisjoint(words_of(name)) for name in names)


def are_occasions(names: Collection[str]) -> bool:
    """Whether half of these or more are first names or days."""
    known = set(_OCCASIONS.split())
    return 2 * sum(not known.isdisjoint(words_of(name)[:1]) for name in names) >= len(names)
