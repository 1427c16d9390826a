from dataclasses import replace

import numpy as np
import pytest
from sklearn.datasets import load_digits, load_iris

from eigenliquid.model import InputError, LiquidClassifier
from eigenliquid.model.contract.samples import Samples
from eigenliquid.model.kernel import golden
from eigenliquid.model.liquid import RULES, plasticity
from eigenliquid.model.stages.layer import Layer
from eigenliquid.model.stages.network import senders
from eigenliquid.model.stages.timing import Timing
from helpers.reservoirs import lively_reservoir

ROWS = Timing(steps_per_frame=128)
SERIES = Timing(steps_per_frame=16, frames=0, max_frames=60)
IRIS = load_iris(return_X_y=True)


def adapted(reservoir, raw, rule):
    return plasticity.adapt(reservoir, raw, rule, np.random.default_rng(0))


def mean_rates(reservoir, raw):
    steps = raw.lengths.sum() * reservoir.timing.steps_per_frame
    return reservoir.totals(raw)[:, -1].sum(axis=0) / steps


def changed(before, after):
    old, new = vars(before.liquid.quantised()), vars(after.liquid.quantised())
    return {name for name in old if not np.array_equal(old[name], new[name])}


@pytest.mark.parametrize("timing", [ROWS, SERIES])
def test_the_intrinsic_rule_moves_gains_and_biases_alone(timing):
    reservoir, raw = lively_reservoir(timing, 40)
    assert changed(reservoir, adapted(reservoir, raw, "ip")) == {"gain", "bias"}


@pytest.mark.parametrize("timing", [ROWS, SERIES])
@pytest.mark.parametrize("rule", RULES[1:])
def test_hebbian_rules_move_only_links_that_exist_and_keep_their_signs(rule, timing):
    reservoir, raw = lively_reservoir(timing, 40)
    tuned = adapted(reservoir, raw, rule)
    assert changed(reservoir, tuned) == {"lattice_weights"}
    old, new = reservoir.liquid.lattice_weights, tuned.liquid.lattice_weights
    assert not new[old == 0].any()
    assert (new * old >= 0).all()
    assert (np.abs(new).sum(axis=1) <= np.abs(old).sum(axis=1) + 1e-9).all()


def test_link_steps_match_values_worked_out_from_the_rules():
    liquid = lively_reservoir(ROWS, 1, rows=5, columns=5)[0].liquid
    weights = np.zeros((25, 12))
    weights[0, :2] = 0.15, -0.2  # (0.6, -0.8) at length 1
    liquid = replace(liquid, lattice_weights=weights)
    # Over four windows neuron 0 and its first sender correlate by 1/3; the second never varies.
    rate = np.full((4, 25), 0.1)
    rate[:, 0], rate[:, senders(5, 5)[0, 0]] = (0.4, 0, 0, 0), (0.4 / 3, 0.4 / 3, 0.4 / 3, 0)
    # For BCM y = (4, 0, 0, 0), so θ = 4 and y (y - θ) = 0: the neuron sits at the fixed point.
    wanted = {
        "hebb": (1 / 3, 0),
        "anti-hebb": (-1 / 3, 0),
        "anti-oja": (0.6 - 1 / 3, -0.8),
        "bcm": (0, 0),
    }
    for rule, steps in wanted.items():
        assert plasticity.link_steps(rule, rate, liquid)[0, :2] == pytest.approx(steps, abs=1e-6)


@pytest.mark.parametrize(("level", "sign"), [(0.5, 1), (1.5, -1)])
def test_bcm_strengthens_a_quiet_neurons_links_and_weakens_a_busy_ones(level, sign):
    liquid = lively_reservoir(ROWS, 1)[0].liquid
    rate = np.full((3, 16), 0.1)
    rate[:, 0] *= level
    assert (np.sign(plasticity.link_steps("bcm", rate, liquid)[0]) == sign).all()


def test_observed_activity_is_the_golden_models():
    reservoir, raw = lively_reservoir(ROWS, 1)
    layer = Layer(scaler=reservoir.scaler, network=reservoir.liquid.quantised())
    simulator = golden.StackSimulator([layer], ROWS)
    spike, _, _, synapse = simulator.signals(raw, 4)[0, :, :, :16].mean(axis=0)
    activity = plasticity.observe(reservoir, raw, np.random.default_rng(0))
    np.testing.assert_allclose(activity.rate, [spike])
    np.testing.assert_allclose(activity.drive, [synapse / 10.24])


def test_steps_past_the_end_of_a_short_series_are_not_observed():
    reservoir, raw = lively_reservoir(SERIES, 1)
    two = Samples(np.resize(raw.values, (16, raw.values.shape[1])), np.r_[0, 4], np.r_[4, 12])
    assert len(plasticity.observe(reservoir, two, np.random.default_rng(0)).rate) == 1 + 3


@pytest.mark.slow
@pytest.mark.parametrize("gain", [1 / 8, 8])
def test_the_intrinsic_rule_forgets_a_bad_start(gain):
    X, y = load_digits(return_X_y=True)
    model = LiquidClassifier(lattice=(4, 4), steps=128, plasticity="ip", random_state=0)
    well, badly = (
        model.set_params(input_gain=each).fit(X[:200], y[:200]).design_.network.gain
        for each in (1, gain)
    )
    # A neuron that fires mostly before its inhibition builds up has a range of settled gains.
    factors = np.maximum(badly / well, well / badly)
    assert np.median(factors) < 1.1 and factors.max() < 1.5


@pytest.mark.slow
def test_the_intrinsic_rule_wins_back_most_of_the_accuracy_that_too_much_gain_loses():
    X, y = load_digits(return_X_y=True)

    def accuracy(**options):
        models = (LiquidClassifier(steps=128, random_state=seed, **options) for seed in range(3))
        return np.mean([each.fit(X[::4], y[::4]).score(X[1::2], y[1::2]) for each in models])

    well, badly = accuracy(), accuracy(input_gain=8)
    assert well - badly > 0.03
    assert accuracy(input_gain=8, plasticity="ip") - badly > (well - badly) / 2


@pytest.mark.parametrize("bias", [-3000, 3000])
def test_silent_and_saturated_neurons_come_back_to_the_target_rate(bias):
    reservoir, raw = lively_reservoir(ROWS, 40)
    stuck = replace(reservoir, liquid=replace(reservoir.liquid, bias=np.full(16, float(bias))))
    target = plasticity.TARGET_MEAN * plasticity.FULL_RATE
    assert not 0.01 < np.median(mean_rates(stuck, raw)) < 0.5
    assert target / 2 < np.median(mean_rates(adapted(stuck, raw, "ip"), raw)) < 2 * target


@pytest.mark.parametrize("rule", RULES)
def test_constant_data_and_a_silent_liquid_leave_finite_parameters(rule):
    reservoir, raw = lively_reservoir(Timing(steps_per_frame=1), 1)
    liquid = adapted(reservoir, raw, rule).liquid
    assert np.isfinite(np.c_[liquid.gain, liquid.bias, liquid.lattice_weights]).all()


@pytest.mark.slow
def test_unlabelled_data_reaches_the_rule_and_the_seed_fixes_the_result():
    model = LiquidClassifier(lattice=(4, 4), steps=64, plasticity="ip", random_state=0)
    plain, again, extra = (
        model.fit(*IRIS, unlabelled=rows).design_.network.bias for rows in (None, None, IRIS[0] + 1)
    )
    np.testing.assert_array_equal(plain, again)
    assert np.abs(extra - plain).max() > 10


def test_unlabelled_data_must_be_like_the_labelled_and_needs_a_rule():
    with pytest.raises(InputError, match="plasticity only"):
        LiquidClassifier().fit(*IRIS, unlabelled=IRIS[0])
    with pytest.raises(ValueError, match="3 features"):
        LiquidClassifier(plasticity="ip").fit(*IRIS, unlabelled=IRIS[0][:, :3])
