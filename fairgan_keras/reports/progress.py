"""Progress and time left: a bar in a terminal, and a line now and then in a log."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn

_SECONDS_BETWEEN_LOG_LINES = 30


@contextmanager
def watching(
    title: str, fraction_done: Callable[[], float], expected_seconds: float
) -> Iterator[None]:
    """Show `fraction_done()` on standard error for as long as the block runs."""
    console = Console(stderr=True, highlight=False, markup=False, soft_wrap=True)
    start, head_start = time.monotonic(), fraction_done()
    expected = duration(expected_seconds * (1 - head_start))
    console.print(f"{title}: expect about {expected} on a fast machine.")
    bar = Progress(
        BarColumn(),
        TaskProgressColumn(),
        TextColumn("{task.description}"),
        console=console,
        transient=True,
        disable=not console.is_terminal,
    )
    task = bar.add_task("", total=1)
    finished = threading.Event()

    def show() -> None:
        while not finished.wait(1 if console.is_terminal else _SECONDS_BETWEEN_LOG_LINES):
            done = fraction_done()
            # Start from the expected pace, and let the measured one take over.
            pace = (time.monotonic() - start + 0.05 * expected_seconds) / (done - head_start + 0.05)
            left = f"about {duration(pace * (1 - done))} left"
            bar.update(task, completed=done, description=left)
            if not console.is_terminal:
                console.print(f"  {done:.0%}, {left}")

    watcher = threading.Thread(target=show, daemon=True)
    with bar:
        watcher.start()
        try:
            yield
        finally:
            finished.set()
            watcher.join()


def duration(seconds: float) -> str:
    if seconds < 90:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 5400 else f"{seconds / 3600:.1f} hours"
