"""Retakes the pictures in docs/images on the synthetic example of the tutorial."""

import tempfile
from pathlib import Path

from tests.browser import job
from tests.browser.dashboard import chromium, go_to, settle, start_server

IMAGES = Path(__file__).resolve().parents[1] / "docs" / "images"


def main() -> None:
    with tempfile.TemporaryDirectory() as folder, chromium() as browser:
        server = start_server(Path(folder) / "home")
        page = browser.new_page(viewport={"width": 1440, "height": 1130})
        page.set_default_timeout(300_000)

        def take(name: str) -> None:
            page.mouse.move(0, 0)
            settle(page)
            page.screenshot(path=IMAGES / f"{name}.png", style=".st-key-foot { display: none }")

        try:
            page.goto(server.link())
            job.press(page, "Heart failure follow-up")
            job.learn(page)
            job.paste(page, job.EXAMPLE_PATIENT)
            page.get_by_text("Form", exact=True).click()
            take("patient")
            page.emulate_media(color_scheme="dark")
            take("patient-dark")
            page.emulate_media(color_scheme="light")
            page.set_viewport_size({"width": 1440, "height": 720})
            go_to(page, "Distance")
            take("distance")
        finally:
            server.stop()


if __name__ == "__main__":
    main()
