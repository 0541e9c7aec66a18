import pytest
import torch

from cariesight.training.budget import Budget
from cariesight.training.checkpoint import Progress
from cariesight.training.recipe import load_recipe
from cariesight.training.schedules import rate_factor


def test_the_cosine_warms_up_and_dies_down():
    assert rate_factor("cosine", 0) < 0.05
    assert rate_factor("cosine", 0.5) == pytest.approx(0.505)
    assert rate_factor("cosine", 1) == pytest.approx(0.01)


def test_one_cycle_is_pytorchs():
    optimizer = torch.optim.SGD([torch.zeros(1)], 1)
    theirs = torch.optim.lr_scheduler.OneCycleLR(optimizer, max_lr=1, total_steps=1000)
    for step in range(1000):
        assert rate_factor("one-cycle", step / 1000) == pytest.approx(
            theirs.get_last_lr()[0], abs=0.005
        )
        optimizer.step()
        theirs.step()


def test_steps_cut_after_8_and_11_of_12_epochs():
    factors = [rate_factor("steps", epoch / 12) for epoch in (1, 7.9, 8, 10.9, 11)]
    assert factors == pytest.approx([1, 1, 0.1, 0.1, 0.01])


def course(scores, **settings):
    """The step and the rate at each validation, with epochs of 5 steps."""
    budget, progress = Budget(load_recipe("default").changed(settings), epoch=5), Progress()
    scores, seen = iter(scores), []
    while not budget.finished(progress):
        progress.step += 1
        if budget.must_validate(progress):
            budget.note_score(progress, next(scores))
            seen.append((progress.step, round(rate_factor("plateau", 1, progress.plateaus), 6)))
    return progress, *map(list, zip(*seen, strict=True))


def test_epochs_validate_once_each_unless_told_otherwise():
    assert course(range(9), epochs=4)[1] == [5, 10, 15, 20]
    assert course(range(9), epochs=4, validations=2)[1] == [10, 20]


def test_a_plateau_cuts_the_rate_and_then_ends_the_run():
    scores = [0.2, 0.26, 0.32, 0.3, 0.3, 0.35, 0.3, 0.9]
    progress, steps, rates = course(
        scores, epochs=99, least_gain=0.1, plateau_patience=2, patience=4
    )
    assert rates == [1, 1, 1, 1, 0.1, 0.1, 0.01]
    assert (steps[-1], progress.best_step) == (35, 30)


def test_patience_begins_once_something_is_found():
    scores = [0, 0, 0.001, 0, 0, 0.2, 0.2, 0.2]
    _, steps, rates = course(scores, epochs=99, least_gain=0.005, plateau_patience=2, patience=2)
    assert (len(steps), rates[-2:]) == (8, [1, 0.1])


@pytest.mark.parametrize(("seconds", "validations"), [(5, 8), (120, 3)])
def test_slow_validations_leave_the_minutes_to_learning(seconds, validations):
    budget, progress, count = Budget(load_recipe("default"), epoch=5), Progress(), 0
    while not budget.finished(progress):
        progress.step, progress.seconds = progress.step + 1, progress.seconds + 1
        if budget.must_validate(progress):
            budget.note_score(progress, 0.5, seconds)
            count += 1
    assert count == validations
    assert progress.step > 0.7 * 15 * 60
