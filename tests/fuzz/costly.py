"""Searches for inputs that cost too much: python -m tests.fuzz.costly script|pod SECONDS [SEED].

An input is built from a recipe, which is one choice from each of several lists. The search changes
a few choices at a time and keeps the costlier recipe. Run by hand it measures CPU time, which
includes work done in C. The unit tests count lines of Python, which no busy machine can change.
"""

import json
import sys
import time
from random import Random

import jsonpatch

from tests.fuzz import recipes
from tests.fuzz.targets import CONFIG, review_of
from webhook.planner import Namespace
from webhook.server.mutate import mutate
from webhook.server.plans import Plans
from webhook.server.review import read_request
from webhook.server.validate import validate
from webhook.shell import CostBudget, read_argv

RESTART_AFTER = 60  # rounds with no gain
# In ordinary reviews, without their HTTP. The largest pod has as much text as 200 ordinary ones.
MOST = {"script": 500, "pod": 4000}


def search(choices, cost, random):
    """Yields each recipe that it tries, after its cost, without end."""
    while True:
        best = {name: random.choice(options) for name, options in choices.items()}
        most, stale = 0, 0
        while stale < RESTART_AFTER:
            changed = random.sample(list(choices), random.randint(1, 3))
            recipe = best | {name: random.choice(choices[name]) for name in changed}
            spent = cost(recipe)
            yield spent, recipe
            stale += 1
            if spent > most:
                best, most, stale = recipe, spent, 0


def lines_run(work):
    count = 0

    def trace(*_):
        nonlocal count
        count += 1
        return trace

    earlier = sys.gettrace()
    sys.settrace(trace)
    try:
        work()
    finally:
        sys.settrace(earlier)
    return count


def cpu_seconds(work):
    def once():
        started = time.process_time()
        work()
        return time.process_time() - started

    return min(once(), once())


def reading(recipe, budget=None):
    argv = [recipe["shell"], "-c", recipes.script(recipe), "name", *recipes.PARAMETERS]
    return lambda: read_argv(argv, recipes.ENV, budget or CostBudget())


def admission(pod, call):
    """One of the reviews that a pod can get, with nothing in the cache."""

    def answer(handler, body):
        return handler(read_request(body), Plans(CONFIG), Namespace("shop", enabled=True))

    if call.endswith("patched") and (patch := answer(mutate, review_of(pod).encode()).patch):
        pod = jsonpatch.apply_patch(pod, json.loads(patch))
    body = review_of(pod).encode()
    return lambda: answer(validate if call.startswith("validate") else mutate, body)


def main(target, seconds, seed=0):
    ordinary = min(cpu_seconds(admission(recipes.ORDINARY, "mutate")) for _ in range(100))
    choices, work = {
        "script": (recipes.SCRIPT, reading),
        "pod": (recipes.POD, lambda each: admission(recipes.pod(each, 1000), each["call"])),
    }[target]
    deadline, most = time.monotonic() + float(seconds), 0
    found = search(choices, lambda recipe: cpu_seconds(work(recipe)), Random(int(seed)))
    tried = 0
    while time.monotonic() < deadline:
        spent, recipe = next(found)
        tried += 1
        if spent > most:
            most = spent
            print(f"{spent * 1000:.0f} ms: {recipe}", flush=True)
    print(f"the costliest of {tried} took as long as {most / ordinary:.0f} ordinary reviews")
    if most / ordinary > MOST[target]:
        sys.exit(f"that is more than {MOST[target]}")


if __name__ == "__main__":
    main(*sys.argv[1:])
