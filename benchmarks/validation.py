"""Times the Validate page's default test with three distances on heart.csv."""

import time

from benchmarks import cohorts
from casekin.evaluation.plan import make_plan
from casekin.evaluation.validation import validate

CHOICES = ("blend,forest,euclidean", "blend,forest,forest-product")


def main() -> None:
    cases = cohorts.load(cohorts.parser(__doc__).parse_args().data, "heart")
    for names in CHOICES:
        started = time.perf_counter()
        validate(cases, make_plan(cases, names))
        print(f"{names}, with the baselines: {time.perf_counter() - started:.1f} s")


if __name__ == "__main__":
    main()
