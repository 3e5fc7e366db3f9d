"""How long the Cohort page takes to draw in a browser, once the distance is learned.

Each cohort gets a fresh server, so the time includes loading the page's code and Plotly.
"""

import tempfile
import time
from pathlib import Path

import psutil
from playwright.sync_api import Browser

from benchmarks.cohorts import OPTIONS, parser, path_of
from tests.browser.dashboard import SCREEN, chromium, settle, start_server

TARGET_SECONDS = {"pbc": 3, "support2": 10, "diabetes130": 60}
_DRAWN = '.ck-linked[data-ready="true"] [data-title="Similarity heatmap"]'
_LONGEST_WAIT = 1800


def measure(
    browser: Browser, data: Path, name: str, port: int | None
) -> tuple[float, float, float]:
    """Seconds to draw, the server's CPU seconds in that time, and its peak memory in GB."""
    flags = [
        f"--{option}={value if isinstance(value, str) else ','.join(value)}"
        for option, value in {"id": "case_id", **OPTIONS[name]}.items()
    ]
    with tempfile.TemporaryDirectory() as folder:
        server = start_server(
            Path(folder) / "home", path_of(data, name).resolve(), *flags, port=port
        )
        page = browser.new_page(viewport={"width": SCREEN["width"], "height": SCREEN["height"]})
        try:
            page.set_default_timeout(_LONGEST_WAIT * 1000)
            page.goto(server.link("distance"))
            page.get_by_role("button", name="Learn this distance").click()
            page.get_by_text("In use:").wait_for()
            settle(page)

            process = psutil.Process(server.process.pid)
            start, cpu, peak = time.perf_counter(), sum(process.cpu_times()[:2]), 0
            page.get_by_test_id("stTopNavLink").filter(has_text="Cohort", visible=True).click()
            while not page.locator(_DRAWN).count():
                if (
                    time.perf_counter() - start > _LONGEST_WAIT
                    or "Traceback" in server.log.read_text()
                ):
                    raise SystemExit(
                        f"The page was not drawn for {name}.\n{server.log.read_text()}"
                    )
                peak = max(peak, process.memory_info().rss)
                time.sleep(0.05)
            return time.perf_counter() - start, sum(process.cpu_times()[:2]) - cpu, peak / 1e9
        finally:
            page.close()
            server.stop()


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--cohorts", nargs="+", choices=TARGET_SECONDS, default=TARGET_SECONDS)
    arguments.add_argument("--port", type=int)
    given = arguments.parse_args()
    print(f"{'cohort':12} {'seconds':>8} {'target':>7} {'server CPU':>11} {'peak GB':>8}")
    with chromium() as browser:
        for name in given.cohorts:
            seconds, cpu, peak = measure(browser, given.data, name, given.port)
            print(
                f"{name:12} {seconds:8.1f} {TARGET_SECONDS[name]:7} {cpu:11.1f} {peak:8.2f}",
                flush=True,
            )


if __name__ == "__main__":
    main()
