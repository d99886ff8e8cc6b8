"""Drives the site's pages in headless Chromium. `scripts/check-web` builds all that it needs, and runs it."""

import functools
import io
import json
import shutil
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from PIL import Image, ImageChops, ImageStat
from playwright.sync_api import Browser, Error, Page, sync_playwright

from serve_site import server_of

SOFTWARE_WEBGPU = [
    "--enable-unsafe-webgpu",
    "--enable-features=Vulkan",
    "--use-vulkan=swiftshader",
    "--use-angle=swiftshader",
    "--use-webgpu-adapter=swiftshader",
    "--disable-background-networking",
]
MOST_MEGABYTES = 15
MOST_MEAN_DIFFERENCE = 3
LONGEST_TASK_MS = 50
PATIENCE_MS = 600_000
WIDTH, HEIGHT = 640, 360
FLAGS = {"valley": ["quality=low"], "showcase": ["quality=low", "scene=all"], "life": ["generations=1000"]}

site, programs, pictures = (Path(argument) for argument in sys.argv[1:4])
failures: list[str] = []


def report(holds: bool, finding: str) -> None:
    print(f"{'ok' if holds else 'FAILED'}: {finding}", flush=True)
    if not holds:
        failures.append(finding)


server = server_of(site, 0)
threading.Thread(target=server.serve_forever, daemon=True).start()


def address(name: str, flags: list[str]) -> str:
    return f"http://127.0.0.1:{server.server_port}/{name}.html?{'&'.join(flags)}"


@contextmanager
def loaded(browser: Browser, name: str, flags: list[str]) -> Iterator[tuple[Page, list[str]]]:
    """A page once it shows its first picture, and the lines of its console."""
    page = browser.new_page(viewport={"width": WIDTH, "height": HEIGHT})
    page.set_default_timeout(PATIENCE_MS)
    lines: list[str] = []
    page.on("console", lambda message: lines.append(f"{message.type}: {message.text}"))
    page.on("pageerror", lambda error: lines.append(f"error: {error}"))

    def errors() -> list[str]:
        # Bevy logs its errors as plain lines, and Chromium those of WebGPU as warnings.
        return [line for line in lines if line.startswith(("error", "warning")) or "ERROR" in line]

    try:
        start = time.monotonic()
        page.goto(address(name, flags))
        while page.get_attribute("#loading", "hidden") is None:
            if errors() or time.monotonic() - start > PATIENCE_MS / 1000:
                raise RuntimeError(f"{name} stopped at: {page.inner_text('#loading')}")
            page.wait_for_timeout(500)
        print(f"{name} loaded in {time.monotonic() - start:.0f} s", flush=True)
        yield page, lines
    finally:
        (pictures / f"{name}.log").write_text("\n".join(lines))
        report(not errors(), f"{name} has no error in its console {errors()[:3] or ''}")
        page.close()


def wait_frames(page: Page, count: int) -> None:
    """A page that hangs would keep a plain `evaluate` waiting for ever."""
    wait = "async (count) => { while (count--) await new Promise(requestAnimationFrame); console.debug('drawn'); }"
    with page.expect_console_message(lambda message: message.text == "drawn"):
        page.evaluate(f"(count) => void ({wait})(count)", count)


def picture(page: Page, name: str) -> Image.Image:
    wait_frames(page, 2)
    return Image.open(io.BytesIO(page.screenshot(path=pictures / f"{name}.png"))).convert("RGB")


def mean_difference(first: Image.Image, second: Image.Image) -> float:
    return sum(ImageStat.Stat(ImageChops.difference(first, second)).mean) / 3


@contextmanager
def timed(browser: Browser, page: Page, name: str) -> Iterator[None]:
    """A task of the page holds a whole frame, Bevy's part and our baking included. Its thread's own time is
    taken, since a software GPU takes the processor from it."""
    browser.start_tracing(page=page, categories=["toplevel"])
    yield
    events = json.loads(browser.stop_tracing())["traceEvents"]
    mains = {(event["pid"], event["tid"]) for event in events if event.get("args", {}).get("name") == "CrRendererMain"}
    tasks = sorted(event.get("tdur", 0) / 1000 for event in events if (event["pid"], event["tid"]) in mains)
    longest = ", ".join(f"{task:.0f}" for task in tasks[:-6:-1])
    report(0 < tasks[-1] <= LONGEST_TASK_MS, f"the longest tasks of {name} take {longest} ms")


def check_against_native(browser: Browser, name: str) -> None:
    native = pictures / f"{name}_native.png"
    flags = [f"size={WIDTH}x{HEIGHT}", *FLAGS[name]]
    command = ["scripts/with-vulkan", str(programs / name), f"--screenshot={native}", *(f"--{flag}" for flag in flags)]
    output = subprocess.run(command, check=True, capture_output=True, text=True).stdout
    with loaded(browser, name, ["screenshot=still", *flags]) as (page, lines):
        sizes = page.evaluate("performance.getEntries().map((entry) => entry.encodedBodySize ?? 0)")
        report(1 < sum(sizes) / 1e6 < MOST_MEGABYTES, f"{name} downloads {sum(sizes) / 1e6:.1f} MB")
        difference = mean_difference(picture(page, name), Image.open(native).convert("RGB"))
        report(difference < MOST_MEAN_DIFFERENCE, f"{name} differs from the native picture by {difference:.2f} of 255")
        if name == "life":
            population = output.splitlines()[-1]
            report(f"log: {population}" in lines, f"life prints the native `{population}`")


def check_frames(browser: Browser) -> None:
    for name, flags in [("life", []), ("showcase", ["quality=low"]), ("valley", ["quality=low"])]:
        with loaded(browser, name, flags) as (page, _):
            wait_frames(page, 2)
            with timed(browser, page, name):
                page.keyboard.down("w")
                wait_frames(page, 10)
            picture(page, f"{name}_live")


def check_editor(browser: Browser) -> None:
    view = ["camera=-1650,320,2600", "look-at=-1650,60,2480"]
    with loaded(browser, "showcase", ["quality=low", "scene=terrain", *view]) as (page, _):

        def click(from_right: int, y: int) -> None:
            """egui must see the pointer arrive first, and a press that lasts one slow frame is no click."""
            page.mouse.move(WIDTH - from_right, y)
            wait_frames(page, 2)
            page.mouse.click(WIDTH - from_right, y)
            wait_frames(page, 2)

        def drag(*points: tuple[int, int]) -> None:
            page.mouse.move(*points[0])
            wait_frames(page, 2)
            page.mouse.down()
            for point in points:
                page.mouse.move(*point)
                wait_frames(page, 2)
            page.mouse.up()
            wait_frames(page, 4)

        def ground(name: str) -> Image.Image:
            page.mouse.move(WIDTH - 20, HEIGHT - 5)
            wait_frames(page, 6)
            return picture(page, name).crop((0, 0, WIDTH - 380, HEIGHT - 80))

        def save(name: str) -> Path:
            with page.expect_download(timeout=60_000) as download:
                click(294, 68)
            download.value.save_as(pictures / name)
            return pictures / name

        page.keyboard.press("F1")
        panel = picture(page, "overlay").crop((WIDTH - 150, HEIGHT - 100, WIDTH, HEIGHT))
        report(max(ImageStat.Stat(panel).mean) < 45, "F1 opens the overlay")
        click(185, 17)
        picture(page, "terrain_tab")
        untouched, before = save("untouched.level"), ground("untouched")

        click(315, 130)
        with timed(browser, page, "a stroke"):
            drag((100, 200), (130, 190), (160, 180))
        sculpted = mean_difference(before, ground("sculpted"))
        report(sculpted > 0.1, f"a stroke changes the picture, by {sculpted:.2f} of 255")
        report(save("sculpted.level").stat().st_size > untouched.stat().st_size, "and Save downloads it")

        with page.expect_file_chooser(timeout=60_000) as chooser:
            click(345, 68)
        chooser.value.set_files(untouched)
        wait_frames(page, 15)
        report(mean_difference(before, ground("reopened")) < sculpted / 4, "Open brings the first download back")


def check_without_webgpu(browser: Browser) -> None:
    page = browser.new_page()
    page.add_init_script("delete Navigator.prototype.gpu")
    page.goto(address("valley", []))
    page.wait_for_selector("progress", state="hidden")
    sentence = page.inner_text("#loading").strip()
    report("needs WebGPU" in sentence, f"with no WebGPU the page says: {sentence}")
    page.close()


CHECKS: dict[str, Callable[[Browser], None]] = {
    "no-webgpu": check_without_webgpu,
    **{name: functools.partial(check_against_native, name=name) for name in FLAGS},
    "frames": check_frames,
    "editor": check_editor,
}

pictures.mkdir(parents=True, exist_ok=True)
with sync_playwright() as playwright:
    chromium = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=SOFTWARE_WEBGPU)
    for check in sys.argv[4:] or CHECKS:
        try:
            CHECKS[check](chromium)
        except (RuntimeError, Error) as error:
            report(False, str(error))
print(f"The pictures are in {pictures}")
sys.exit(1 if failures else 0)
