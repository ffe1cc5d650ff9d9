"""Failed requests, and how long the pod stayed, where traffic outlasts a pod's deletion."""

import os

from tests.bench.table import print_table
from tests.e2e import lingering
from tests.e2e.harness.places import PROJECT

VARIANTS = {
    "none": ("no hook", {}),
    "short": ("`sleep 10`", {"delay": "10s"}),
    "long": ("`sleep 40`", {"delay": "40s"}),
    "follows": ("`max-delay`", {"delay": "10s", "max-delay": "2m"}),
}


def test_table(kubectl, varnish_image, capsys):
    settings = {variant: each for variant, (_, each) in VARIANTS.items()}
    results = lingering.run(kubectl, varnish_image, settings)
    rows = [
        [words, *(cell(results[case, variant]) for variant in VARIANTS)]
        for case, words in lingering.CASES.items()
    ]
    with capsys.disabled():
        print("\nFailed requests, and the seconds from the deletion until the pod had gone.\n")
        print_table(["case", *(heading for heading, _ in VARIANTS.values())], rows)


def cell(result):
    sent = result.requests.failures or result.requests.successes
    return f"{result.requests}, {result.stayed:.0f} s" if sent else f"{result.stayed:.0f} s"


if __name__ == "__main__":
    run = PROJECT / "tests/e2e/run"
    os.execv(
        run,
        [run, "-q", "--durations=0", "--durations-min=999", "-p", "tests.e2e.conftest", __file__],
    )
