"""Time the labelling page in Chromium: from a key press to the next post on screen, and to "Saved".

python benchmarks/labelling_page.py FILE [--answers 200] [--pace 0.3] [--latency 0]
"""

import argparse
import shutil
import tempfile
import time
from pathlib import Path

import numpy as np
from playwright.sync_api import sync_playwright

from sterling_cli.embedded import Stack

# A message posted from an animation frame is delivered once that frame has been painted.
STOPWATCH = """() => {
  const times = (window.times = { post: [], saved: [] });
  let pressed;
  addEventListener("keydown", (event) => (pressed = event.timeStamp), true);
  const watch = (id, ready, into) => new MutationObserver(() => {
    const since = pressed;
    if (!ready()) return;
    const { port1, port2 } = new MessageChannel();
    port1.onmessage = () => into.push(performance.now() - since);
    requestAnimationFrame(() => port2.postMessage(0));
  }).observe(document.getElementById(id), { childList: true });
  watch("text", () => true, times.post);
  watch("saving", () => document.getElementById("saving").textContent === "Saved", times.saved);
}"""


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path, help="Any file of posts.")
    parser.add_argument("--answers", type=int, default=200)
    parser.add_argument("--pace", type=float, default=0.3, help="Seconds between answers.")
    parser.add_argument("--latency", type=int, default=0, help="Milliseconds added to every request.")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as data, Stack(Path(data), env={"STERLING_LOG": "warning"}) as stack:
        client = stack.client()
        client.import_files(options.file, "posts")
        client.create_campaign("timing", "posts", ["offensive", "other"], 10 * options.answers)
        with sync_playwright() as playwright:
            page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
            page.goto(client.invite("timer", ["timing"])["link"])
            page.get_by_role("button", name="Sign in").click()
            page.get_by_role("button", name="Show the first post").click()
            page.locator("#text").wait_for()
            network = page.context.new_cdp_session(page)
            network.send("Network.enable")
            slowed = {"offline": False, "latency": options.latency, "downloadThroughput": -1, "uploadThroughput": -1}
            network.send("Network.emulateNetworkConditions", slowed)
            page.evaluate(STOPWATCH)
            for number in range(options.answers):
                page.keyboard.press("1" if number % 3 == 0 else "2")
                time.sleep(options.pace)
                page.locator("#text").wait_for(timeout=300_000)
            times = page.evaluate("times")
        print(f"{client.pool('posts')['posts']:,} posts, {client.status('timing')['budget']['spent']} answers stored")
    for name, values in times.items():
        median, high, most = np.percentile(values, [50, 95, 100])
        over = sum(value > 50 for value in values)
        print(f"{name}: median {median:.0f} ms, 95th percentile {high:.0f}, longest {most:.0f}; {over} over 50 ms")


if __name__ == "__main__":
    main()
