"""From the user's `Recipe` and the data to the one `Plan` that training follows."""

from collections.abc import Sequence

from eigenliquid.model.contract.design import Design
from eigenliquid.model.contract.samples import Samples
from eigenliquid.model.contract.sensors import find_sensor
from eigenliquid.model.training import bands
from eigenliquid.model.training.levelling import level_is_incidental
from eigenliquid.model.training.listening.window import Window
from eigenliquid.model.training.objectives.classification import Classification
from eigenliquid.model.training.parameters import PRESETS
from eigenliquid.model.training.plan import Plan
from eigenliquid.model.training.recipe import Recipe
from eigenliquid.model.training.states import Objective


def plan_for(
    samples: Samples,
    targets: Sequence[Objective],
    recipe: Recipe,
    base: Design | None = None,
    window: Window | None = None,
) -> Plan:
    """For a new liquid, or for more tasks on the liquid of a `base`. A listener has a `window`."""
    chosen = {name: recipe.or_preset(name) for name in PRESETS[recipe.preset]}
    chosen |= {"continuous": False}
    if window:
        chosen |= {"hop": window.hop, "bins": window.bins, "continuous": window.continuous}
    lengths, hop = samples.lengths, window.hop if window else recipe.hop
    guides = [target for target in targets if target.guides]
    anomalies = len(guides) < len(targets)
    if base:
        chosen |= {"bits": base.bits, "layout": "folded", "layers": None, "start": None}
        banks = [base.bank]
    else:
        banks = bands.banks_to_try(lengths, samples.values.shape[1], hop, recipe, fine=anomalies)
    if not guides:
        # Input neurons answer smoothly, so a change that is small in the signal is small in them.
        chosen["epochs"] = 0
        if len(banks) > 1:  # with no loss to choose by, keep the bank unless it drops a shape
            banks = banks[:1] if bands.share_a_shape(samples) else banks[1:]
    elif anomalies and len(banks) > 1:  # easy classes need no bank, but the score does
        vibrate = all(bands.only_vibrate(samples, each.labelling.index) for each in guides)
        banks = banks[1:] if vibrate else banks
    return Plan(
        **vars(recipe) | chosen,
        banks=tuple(banks),
        acoustic=bands.is_acoustic(lengths, recipe),
        levelled=not base and any(banks) and _wants_level_control(samples, targets, recipe),
    )


def _wants_level_control(samples: Samples, targets: Sequence[Objective], recipe: Recipe) -> bool:
    """Only classes of sound do. A quantity or an anomaly may well be a matter of loudness."""
    heard = bands.is_acoustic(samples.lengths, recipe)
    heard = heard and (not recipe.sensor or find_sensor(recipe.sensor).is_sound)
    if not (heard and all(isinstance(target, Classification) for target in targets)):
        return False
    tasks = [(target.labelling, target.background) for target in targets]
    return level_is_incidental(samples, recipe.sound_rate or 0, tasks)
