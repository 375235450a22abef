"""Decides which thread runs a plain handler.

The main thread reads each message and serves it, which is fastest and suits objects that belong
to one thread, such as SQLite's. While a handler takes long or waits for Tenon, a second thread
reads, and other handlers get threads of their own.
"""

from __future__ import annotations

import threading
import time
from queue import SimpleQueue

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    Job = Callable[[], object]

SLOW_SECONDS = 0.05


def start_thread(job: Job) -> None:
    threading.Thread(target=job, daemon=True).start()


class Workers:
    def __init__(self, read_message: Callable[[], bool]) -> None:
        """`read_message` waits for one message, passes it on, and says whether there was one."""
        self._read_message = read_message
        self._lock = threading.Lock()
        # None marks the end of the input.
        self._jobs: SimpleQueue[Job | None] = SimpleQueue()
        # What the main thread is busy with: at first, the extension's top level.
        self._current: object = "loading"
        self._is_slow = False
        self._has_second_reader = False
        self._began: SimpleQueue[None] = SimpleQueue()

    def submit(self, job: Job) -> None:
        with self._lock:
            if self._is_slow:
                start_thread(job)
            else:
                self._jobs.put(job)

    def run(self) -> None:
        """Serves until the input ends."""
        start_thread(self._watch)
        while True:
            with self._lock:
                self._current = None
                self._is_slow = False
                must_read = not self._has_second_reader and self._jobs.empty()
            if must_read:
                if not self._read_message():
                    return
                continue
            job = self._jobs.get()
            if job is None:
                return
            self._current = job
            if self._began.empty():
                self._began.put(None)
            job()

    def keep_reading(self, *, is_slow: bool) -> None:
        """Has messages read although the main thread is busy, and if it is slow, also served."""
        with self._lock:
            if self._current is None:
                return
            if not self._has_second_reader:
                self._has_second_reader = True
                start_thread(self._read_until_main_is_free)
            self._is_slow |= is_slow
            while self._is_slow and not self._jobs.empty():
                job = self._jobs.get()
                if job is None:
                    return self._jobs.put(None)
                start_thread(job)

    def _read_until_main_is_free(self) -> None:
        while self._read_message():
            with self._lock:
                # The main thread waits for a job, so it notices only when it gets one.
                if self._current is None and not self._jobs.empty():
                    self._has_second_reader = False
                    return
        self._jobs.put(None)

    def _watch(self) -> None:
        while True:
            self._began.get()
            job = self._current
            time.sleep(SLOW_SECONDS)
            if job is not None and self._current is job:
                self.keep_reading(is_slow=True)
