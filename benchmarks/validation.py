"""The processor time of the Validate page's default test, against a standard forest's.

Run it with CASEKIN_THREADS=1, so that no work goes to other processes.
"""

import time

from benchmarks import cohorts
from casekin.evaluation.plan import make_plan
from casekin.evaluation.validation import validate


def main() -> None:
    cases = cohorts.load(cohorts.parser(__doc__).parse_args().data, "heart")

    def seconds(names: str, baselines: bool) -> float:
        plan, started = make_plan(cases, names, baselines=baselines), time.process_time()
        validate(cases, plan)
        return time.process_time() - started

    seconds("blend,model-forest", False)  # compiles the kernels
    own, peer = seconds("blend,forest", True), seconds("model-forest", False)
    print(f"blend and forest with the baselines: {own:.1f} s, {own / peer:.1f} times model-forest")


if __name__ == "__main__":
    main()
