"""How soon is the page usable for a user with 2,000 facts and 500 conversations?

Run it from a checkout with `python -m threadkeep.evals.speed.page`. It needs the `dev` extra and Chromium. The page is
loaded at a conversation's address, each time in a new browser profile, from `langgraph dev` on an embedded store.
It counts as usable when that conversation, the list of conversations and the facts are all drawn.
"""

import json
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from uuid import NAMESPACE_URL, uuid5

import psutil
from playwright.sync_api import Browser, sync_playwright

from threadkeep import Memory
from threadkeep.evals.speed import servers, workload
from threadkeep.memory_store.embedding.embedder import LocalEmbeddings

FACTS, CONVERSATIONS, PEOPLE = 2_000, 500, 20
LOADS = 9
KEY = "the key of the benchmark"
PARTS = {"box": "#app:not([hidden])", "conversation": ".turn", "list": ".conversation", "facts": ".fact"}

# Notes, in the browser's own clock, the frame in which each part is first drawn.
_WATCH = """
sessionStorage.token = KEY;
window.drawn = {};
(function look() {
  for (const [part, selector] of Object.entries(PARTS)) {
    if (document.querySelector(selector)) drawn[part] ??= performance.now();
  }
  if (Object.keys(drawn).length < Object.keys(PARTS).length) requestAnimationFrame(look);
  else window.isUsable = true;
})();
""".replace("KEY", json.dumps(KEY)).replace("PARTS", json.dumps(PARTS))


def main() -> None:
    if not (chromium := servers.find_program("chromium") or servers.find_program("google-chrome")):
        raise SystemExit("This benchmark needs Chromium on the PATH.")
    with TemporaryDirectory() as scratch, sync_playwright() as playwright:
        folder = Path(scratch)
        thread_id = fill(folder / "memory")
        config = json.loads(Path("langgraph.json").read_text())
        config["graphs"] = {name: f"{Path.cwd()}/{path}" for name, path in config["graphs"].items()}
        (folder / "langgraph.json").write_text(json.dumps(config | {"dependencies": [str(Path.cwd())]}))
        command = [servers.find_program("langgraph"), "dev", "--no-browser", "--no-reload"]
        env = {"THREADKEEP_API_KEYS": f"alice:{KEY}", "THREADKEEP_MODEL": "never-called", "OPENAI_API_KEY": "none"}
        flags = ["--disable-gpu", "--disable-background-networking", "--disable-component-update"]
        with (
            servers.serving(command, folder, env) as (url, process),
            playwright.chromium.launch(executable_path=chromium, args=flags) as browser,
        ):
            loads = [load(browser, f"{url}/#/c/{thread_id}", psutil.Process(process.pid)) for _ in range(LOADS)]
    print(f"{FACTS:,} facts, {CONVERSATIONS} conversations; ms from the start of loading; {LOADS} loads")
    print(f"{'':14}{'median':>8}{'first':>8}{'worst':>8}")
    for name in loads[0]:
        times = [one[name] for one in loads]
        print(f"{name:14}{median(times):8.0f}{times[0]:8.0f}{max(times):8.0f}")
    print(f"load average: {psutil.getloadavg()[0]:.1f} on {psutil.cpu_count()} cores")


def fill(store: Path) -> str:
    """Returns the id of the newest conversation."""
    with Memory.open(store, embeddings=workload.Perturbed(LocalEmbeddings())) as memory:
        alice = memory.user("alice")
        for thread in workload.threads(0, CONVERSATIONS * workload.THREAD_LENGTH):
            thread_id = str(uuid5(NAMESPACE_URL, thread.id))
            alice.add_messages(thread.messages, thread_id, thread.at)
        texts = (message.text for thread in workload.threads(1, FACTS) for message in thread.messages)
        for number, text in enumerate(texts):
            alice.store(text, kind="event", about=f"Person {number % PEOPLE}" if number % 2 else None)
    return thread_id


def load(browser: Browser, address: str, server: psutil.Process) -> dict[str, float]:
    with browser.new_context(viewport={"width": 1360, "height": 800}) as context:
        context.add_init_script(_WATCH)
        page, cpu_before = context.new_page(), sum(server.cpu_times()[:2])
        page.goto(address)
        page.wait_for_function("() => window.isUsable")
        drawn = page.evaluate("drawn")
        cpu = 1000 * (sum(server.cpu_times()[:2]) - cpu_before)
    return {**{part: drawn[part] for part in PARTS}, "usable": max(drawn.values()), "server's CPU": cpu}


if __name__ == "__main__":
    main()
