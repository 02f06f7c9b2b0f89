"""Simulated time. Tasks run one at a time, and give way only when they wait, so a seed decides everything."""

import heapq
import itertools

from greenlet import getcurrent, greenlet


class Timeline:
    def __init__(self):
        self.now, self._due, self._numbers = 1.0, [], itertools.count()
        self._hub, self._tasks = getcurrent(), []

    def after(self, seconds, action):
        heapq.heappush(self._due, (self.now + seconds, next(self._numbers), action))

    def start(self, work, call=None, after=0.0):
        """`call` is the module call that the task belongs to."""
        task = greenlet(work, self._hub)
        task.call = call
        self._tasks.append(task)
        self.after(after, task.switch)
        return task

    def sleep(self, seconds):
        if self._due and self._due[0][0] <= self.now + seconds:
            self.after(seconds, getcurrent().switch)
            self._hub.switch()
        else:
            self.now += seconds

    def run(self, *tasks):
        """Until these have ended."""
        while not all(task.dead for task in tasks):
            self.now, _, action = heapq.heappop(self._due)
            action()

    def wait(self, seconds):
        self.run(self.start(lambda: None, after=seconds))

    def close(self):
        for task in self._tasks:
            if task:
                task.throw()
