"""Times the HTML report of a tape of a million samples: `make bench-page`, on a quiet machine."""

import statistics
import sys
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "system"))

import harness  # noqa: E402
from browser import Browser, chromium  # noqa: E402
from tapes import large_tape  # noqa: E402

SAMPLES = 1_000_000
ROUNDS = 5
GOAL_SECONDS = 2
VIEWS = [{"view": name} for name in ("findings", "flame", "latency", "resources", "code", "tables")] + [
    {"view": "flame", "layer": "slow"}]

# A task that is queued from an animation frame runs once that frame is painted.
SINCE_NAVIGATION = "requestAnimationFrame(() => setTimeout(() => arguments[0](performance.now() / 1000)))"


def seconds_to_open(browser: Browser, page: Path, settings: dict[str, str]) -> float:
    browser.open(page, **settings)
    return browser.driver.execute_async_script(SINCE_NAVIGATION)


def main() -> int:
    tape, page = large_tape(SAMPLES), harness.shared_folder() / "large.html"
    began = time.monotonic()
    harness.report("--format", "html", "-o", page, tapes=[tape], timeout=None)
    print(f"{SAMPLES:,} samples: txreport took {time.monotonic() - began:.1f} s, "
          f"and the page has {page.stat().st_size / 1e6:.1f} MB")

    print(f"seconds from navigation to paint, in {ROUNDS} rounds: median (least to most)")
    slowest = 0.0
    with chromium() as browser:
        browser.emulate()
        for settings in VIEWS:
            times = [seconds_to_open(browser, page, settings) for _ in range(ROUNDS)]
            print(f"  {' '.join(settings.values()):12} {statistics.median(times):.2f} "
                  f"({min(times):.2f} to {max(times):.2f})")
            slowest = max(slowest, statistics.median(times))
        complaints = browser.complaints()
    print(*complaints, f"the goal of {GOAL_SECONDS} s is {'met' if slowest < GOAL_SECONDS else 'missed'}", sep="\n")
    return int(bool(complaints) or slowest >= GOAL_SECONDS)


if __name__ == "__main__":
    with harness.until_the_end:
        sys.exit(main())
