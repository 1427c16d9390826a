import numpy as np
import pytest

from eigenliquid.model import InputError
from eigenliquid.model.training.subsets import spread_sample
from eigenliquid.model.training.targets import targets_of


def test_a_missing_label_has_no_weight_in_its_own_task_only():
    kind, size = targets_of([["b", -7], ["a", None], [np.nan, 30]], None)
    assert (kind.classes.tolist(), size.classes.tolist()) == (["a", "b"], [-7, 30])
    assert (kind.labelling.weight > 0).tolist() == [True, True, False]
    assert (size.labelling.weight > 0).tolist() == [True, False, True]


@pytest.mark.parametrize(("rule", "lift"), [(None, 1), ("auto", 3), ("balanced", 18), ({1: 5}, 5)])
def test_class_weights_lift_a_rare_class(rule, lift):
    (target,) = targets_of([0] * 36 + [1] * 2, rule)
    assert target.labelling.weight[-1] / target.labelling.weight[0] == pytest.approx(lift)


@pytest.mark.parametrize(
    ("y", "cause"),
    [(["a", "a"], "only one class, 'a'"), ([["a", 0], [1, 1]], "mixes text with numbers")],
)
def test_labels_that_cannot_train_are_refused(y, cause):
    with pytest.raises(InputError, match=cause):
        targets_of(y, None)


def test_a_subsample_keeps_the_classes_shares():
    y = np.tile([0, 0, 0, 1], 1000)
    picked = spread_sample([targets_of(y, None)[0].labelling], 100)
    assert np.bincount(y[picked]).tolist() == [75, 25]
