"""How fast the dashboard answers in Chromium: cases to pictures, a click, and a changed value.

Each figure is given as time on the clock, and as the processor time that the server and the page's
main thread spent until all was still. The second holds on a busy machine too. Needs Linux.
"""

import os
import statistics
import tempfile
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from playwright.sync_api import Browser, Page

from benchmarks import cohorts
from casekin.cases.display import show
from casekin.distances.registry import DISTANCES
from tests.browser import job
from tests.browser.dashboard import SCREEN, Server, chromium, settle, start_server

RUNS = (
    "heart:forest",
    "heart_four_sites:blend",
    "leukemia:blend",
    "radiomics_nonidh1:forest",
    "radiomics_nonidh1:forest-hardness",
    "support2:blend",
    "diabetes130:blend",
)
REPEATS = 8

# The milliseconds from the user's next input to the first frame painted after each change.
_WATCH = """(input) => {
    const views = document.querySelector(".st-key-similar .ck-linked");
    const read = {
        marks: () => views.dataset.selected,
        comparison: () => document.querySelector(".ck-comparison h3")?.textContent,
        pictures: () => views.querySelector(".heatmaplayer").textContent,
    };
    const times = (window.times = {});
    addEventListener(input, ({ timeStamp }) => {
        for (const [name, now] of Object.entries(read)) {
            const before = now();
            const watcher = new MutationObserver(() => {
                if (now() === before || views.dataset.ready !== "true") return;
                watcher.disconnect();
                requestAnimationFrame(() => setTimeout(() => {
                    times[name] = performance.now() - timeStamp;
                }));
            });
            watcher.observe(document.body, { subtree: true, childList: true, attributes: true });
        }
    }, { capture: true, once: true });
}"""


class Meter:
    def __init__(self, server: Server, page: Page) -> None:
        self._process = Path(f"/proc/{server.process.pid}")
        self._page = page
        self._tools = page.context.new_cdp_session(page)
        self._tools.send("Performance.enable", {"timeDomain": "threadTicks"})
        self.seconds: dict[str, list[float]] = defaultdict(list)

    @contextmanager
    def processor(self, name: str) -> Iterator[None]:
        before = self._spent()
        yield
        settle(self._page)
        for side, start, stop in zip(("server", "page"), before, self._spent(), strict=True):
            self.seconds[f"{name}: processor, {side}"].append(stop - start)

    def note(self, name: str, change: str) -> None:
        waited = self._page.wait_for_function(f"window.times.{change}", polling=50)
        self.seconds[name].append(waited.json_value() / 1000)

    def peak_gigabytes(self) -> float:
        return int((self._process / "status").read_text().split("VmHWM:")[1].split()[0]) / 2**20

    def _spent(self) -> tuple[float, float]:
        ticks = (self._process / "stat").read_text().rpartition(")")[2].split()[11:13]
        page = {
            m["name"]: m["value"] for m in self._tools.send("Performance.getMetrics")["metrics"]
        }
        return sum(map(int, ticks)) / os.sysconf("SC_CLK_TCK"), page["TaskDuration"]


def measure(browser: Browser, data: Path, run: str, folder: Path, shots: Path | None) -> None:
    name, distance = run.split(":")
    cases = cohorts.load(data, name)
    first = cases.frame.iloc[0]
    patient = {column.name: show(column, first[column.name]) for column in cases.schema.features}
    # A cohort that needs options is named on the command line; the others are uploaded.
    options = cohorts.OPTIONS.get(name, {})
    flags = [f"--{o}={v if isinstance(v, str) else ','.join(v)}" for o, v in options.items()]
    path = cohorts.path_of(data, name).resolve()
    server = start_server(folder / f"{name}-{distance}", *([path, *flags] if flags else []))
    page = browser.new_page(viewport=SCREEN)
    page.set_default_timeout(900_000)
    try:
        page.goto(server.link())
        settle(page)
        meter = Meter(server, page)
        step = f"{'open cases' if flags else 'upload'} to pictures"
        with meter.processor(step):
            start = time.perf_counter()
            if not flags:
                job.upload(page, path, "class")
            job.learn(page, DISTANCES[distance].title, research=DISTANCES[distance].research)
            job.paste(page, patient)
            meter.seconds[step].append(time.perf_counter() - start)
        page.get_by_text("Form", exact=True).click()
        _click(page, meter)
        _change(page, meter)
        if shots:
            page.set_viewport_size({"width": SCREEN["width"], "height": 1500})
            page.get_by_test_id("stMain").evaluate("main => main.scrollTo(0, 0)")
            settle(page)
            page.screenshot(path=shots / f"{name}.png")
        print(f"\n{name}, {len(cases):,} cases, {distance}: {meter.peak_gigabytes():.2f} GB")
        for label, seconds in sorted(meter.seconds.items()):
            print(f"  {label:<46}{statistics.median(seconds):7.3f} s", flush=True)
    finally:
        page.close()
        server.stop()


def _click(page: Page, meter: Meter) -> None:
    for turn, case in enumerate(job.listed(page)[1 : REPEATS + 1]):
        page.evaluate(_WATCH, "pointerup")
        job.point_at(page, job.VIEWS[turn % len(job.VIEWS)], case)
        with meter.processor("click"):
            page.mouse.down()
            page.mouse.up()
            meter.note("click to marks in all views", "marks")
            meter.note("click to the case beside the patient", "comparison")


def _change(page: Page, meter: Meter) -> None:
    """Changes the number that counts most, as the heatmap is sure to show that one."""
    form = page.locator(".st-key-rail-patient")
    titles = job.plot(page, "Heatmap").evaluate("plot => plot.layout.xaxis.ticktext")
    fields = (form.get_by_role("textbox", name=title, exact=True) for title in titles)
    field = next(field for field in fields if field.count())
    value = float(field.input_value())
    for turn in range(1, REPEATS + 1):
        field.fill(f"{value + turn:g}")
        page.evaluate(_WATCH, "keydown")
        with meter.processor("changed value"):
            field.press("Enter")
            meter.note("changed value to new pictures", "pictures")


def main() -> None:
    parser = cohorts.parser(__doc__)
    parser.add_argument("--runs", nargs="+", metavar="COHORT:DISTANCE", default=RUNS)
    parser.add_argument("--screenshots", type=Path, help="a folder for a picture of each cohort")
    arguments = parser.parse_args()
    print(f"Medians of {REPEATS} clicks and {REPEATS} changes, on {os.cpu_count()} cores.")
    with tempfile.TemporaryDirectory() as folder, chromium() as browser:
        for run in arguments.runs:
            measure(browser, arguments.data, run, Path(folder), arguments.screenshots)


if __name__ == "__main__":
    main()
