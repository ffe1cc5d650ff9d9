"""A short, seeded run of the search for costly inputs. It counts lines of Python, never time."""

from itertools import islice
from operator import itemgetter
from random import Random

from tests.fuzz import recipes
from tests.fuzz.costly import admission, lines_run, reading, search
from tests.support.generate import THOROUGH
from webhook.programs import drains
from webhook.shell import CostBudget, reader

MOST_LINES_A_UNIT = 200
SMALL_BUDGET = 1200  # so that more scripts can be tried


def costliest(choices, cost, rounds):
    return max(islice(search(choices, cost, Random(0)), rounds * THOROUGH), key=itemgetter(0))


def lines_a_unit(recipe):
    budget = CostBudget()
    budget.left = SMALL_BUDGET
    lines = lines_run(reading(recipe, budget))
    return lines / (SMALL_BUDGET - max(0, budget.left))


def growth(recipe):
    """Above 1 if the work grows faster than the pod."""
    small, large = (lines_run(admission(recipes.pod(recipe, n), recipe["call"])) for n in (10, 60))
    return large / small / (58 / 8)  # the containers grow most


def each_piece_alone():
    plain = {name: options[0] for name, options in recipes.SCRIPT.items()} | {"count 1": 120}
    for piece in dict.fromkeys(recipes.SCRIPT["piece 1"]):
        yield plain | {"shell": "bash", "piece 1": piece}


def test_no_piece_of_shell_makes_the_reader_do_work_that_it_has_not_paid_for():
    assert [each for each in each_piece_alone() if lines_a_unit(each) >= MOST_LINES_A_UNIT] == []


def test_nor_does_any_mix_of_pieces_that_the_search_finds():
    cost, recipe = costliest(recipes.SCRIPT, lines_a_unit, 150)
    assert cost < MOST_LINES_A_UNIT, recipe


def test_a_step_that_is_quadratic_would_be_found(monkeypatch):
    def mentioned(words):
        return [one for one in words for _ in words][:1]

    monkeypatch.setattr(reader, "mentioned", mentioned)
    exports = (each for each in each_piece_alone() if each["piece 1"][0] == "export")

    assert max(map(lines_a_unit, exports)) > MOST_LINES_A_UNIT


def test_the_work_for_a_pod_grows_no_faster_than_the_pod(monkeypatch):
    # Only the small pod's flags would fit this cache.
    monkeypatch.setattr(drains, "_key", drains._key.__wrapped__)
    cost, recipe = costliest(recipes.POD, growth, 80)
    assert cost < 1.05, recipe
