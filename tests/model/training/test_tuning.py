import numpy as np
import pytest

from eigenliquid.model import InputError, LiquidClassifier, LiquidRegressor, load_model, save_model
from eigenliquid.model.readout.labelling import Labelling
from eigenliquid.model.stages.network import senders
from eigenliquid.model.training import validation
from eigenliquid.model.training.subsets import validation_mask
from eigenliquid.model.training.tuning import stage
from helpers.signals import hidden_direction

SMALL = {"lattice": (4, 4), "bins": 1, "time_axis": 2, "random_state": 0}
pytestmark = pytest.mark.filterwarnings("ignore:.*commonest class")


@pytest.fixture(scope="module")
def tuned():
    return LiquidClassifier(epochs=25, **SMALL).fit(*hidden_direction(400))


@pytest.mark.slow
def test_tuning_finds_what_a_drawn_liquid_misses(tuned, tmp_path):
    test = hidden_direction(600, seed=1)
    drawn = LiquidClassifier(**SMALL).fit(*hidden_direction(400))
    assert tuned.score(*test) > 0.9 > 0.8 > drawn.score(*test)
    assert np.mean(tuned.predict_float(test[0]) == test[1]) > 0.9
    save_model(tuned, tmp_path / "tuned.npz")
    assert load_model(tmp_path / "tuned.npz").design.digest() == tuned.design_.digest()


@pytest.mark.slow
def test_each_neuron_keeps_its_sign(tuned):
    weights, sender = tuned.design_.network.lattice_weights, senders(4, 4)
    assert set(sender[weights > 0]).isdisjoint(sender[weights < 0])
    assert weights.min() < 0 < weights.max()


def test_the_control_has_no_links_and_table_rows_can_be_tuned():
    X, y = hidden_direction(400, length=1)
    network = LiquidClassifier(epochs=2, links=False, **SMALL).fit(X[..., 0], y).design_.network
    assert not network.lattice_weights.any()
    assert not network.graded.retention.any()


@pytest.mark.slow
@pytest.mark.parametrize(("errors", "kept"), [(2, True), (1000, False)])
def test_the_default_tunes_only_where_validation_shows_a_gain(errors, kept, monkeypatch):
    settings = {"_LEAST_SERIES": 100, "_UPDATES": (400, 400), "_PILOT": 0.5}
    monkeypatch.setattr(validation, "_STANDARD_ERRORS", errors)
    for name, value in settings.items():
        monkeypatch.setattr(stage, name, value)
    fitted = LiquidClassifier(layers=1, **SMALL).fit(*hidden_direction(400))
    assert (fitted.score(*hidden_direction(600, seed=1)) > 0.9) == kept


@pytest.mark.parametrize("options", [{"preset": "paper"}, {"plasticity": "ip"}])
def test_epochs_do_not_go_with_the_papers_liquids(options):
    with pytest.raises(InputError, match="cannot go with"):
        LiquidClassifier(epochs=1, **options).fit(*hidden_direction(20))


@pytest.mark.slow
def test_a_stack_is_tuned_on_request_and_keeps_its_own_readout(tmp_path):
    options = SMALL | {"layers": 3, "epochs": 60, "bins": 3, "dimension": 6}
    fitted, test = (
        LiquidClassifier(**options).fit(*hidden_direction(400)),
        hidden_direction(600, seed=1),
    )
    design = fitted.design_
    assert [each.basis.weights.shape for each in design.liquids] == [(6, 16)] * 3
    assert fitted.score(*test) > 0.9
    assert np.mean(fitted.predict_float(test[0]) == test[1]) > 0.9
    assert fitted.transform(test[0]).shape == (600, 18)
    assert np.mean(fitted.predict_proba(test[0]).max(axis=1)) > 0.8
    assert fitted.spikes(test[0][:2]).shape == (2, 6 * 8, 3 * 16)
    save_model(fitted, tmp_path / "stack.npz")
    assert load_model(tmp_path / "stack.npz").design.digest() == design.digest()

    before, (X, y) = fitted.task_scores(test[0])[0], hidden_direction(400)
    fitted.add_task(X, 1 - y)
    np.testing.assert_array_equal(fitted.task_scores(test[0])[0], before)
    assert np.mean(fitted.predict(test[0])[:, 1] == 1 - test[1]) > 0.9


@pytest.mark.slow
def test_a_stack_gives_numbers():
    (X, y), test = hidden_direction(400), hidden_direction(600, seed=1)
    assert LiquidRegressor(layers=2, epochs=60, **SMALL).fit(X, y).score(*test) > 0.6


@pytest.mark.parametrize(
    ("options", "length", "cause"),
    [
        ({}, 1, "not table rows"),
        ({"epochs": 0}, 9, "cannot go with"),
        ({"layout": "folded"}, 9, "cannot go with"),
        ({"dimension": 17}, 9, "No stack of 2"),
    ],
)
def test_a_stack_that_cannot_be_is_refused(options, length, cause):
    with pytest.raises(InputError, match=cause):
        LiquidClassifier(layers=2, **SMALL | options).fit(*hidden_direction(20, length=length))


def test_validation_takes_whole_groups_or_else_blocks_of_every_class():
    labelling = Labelling(classes=2, index=np.arange(200) // 100, weight=np.ones(200))
    people = np.arange(200) % 10
    assert set(people[validation_mask([labelling], people, 0.2)]) == {2, 7}
    held = validation_mask([labelling], labelling.index, 0.2)
    assert np.bincount(labelling.index[held]).tolist() == [20, 20]
    assert np.count_nonzero(np.diff(held)) == 3
    held = validation_mask([labelling], None, 0.2)
    assert np.count_nonzero(np.diff(held)) == 16


@pytest.mark.parametrize(("size", "held"), [(2, 0), (3, 1), (4, 1), (6, 1), (10, 1), (19, 2)])
def test_a_small_class_spares_a_sample_for_validation(size, held):
    labelling = Labelling(classes=1, index=np.zeros(size, int), weight=np.ones(size))
    assert validation_mask([labelling], None, 0.1).sum() == held
