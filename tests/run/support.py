"""Small runs against a simulator of the test's own."""

import contextlib
from dataclasses import dataclass

import psutil

from harness.local import cosmos
from harness.run import launch
from harness.run.job import Job
from harness.study import StudySource
from tests.loopback import control

NOTES = """
question: Should a note's tags live inside it?
entities:
  note:
    count: 120
    fields: {title: word}
  tag:
    refs:
      note: {as: tags, each: 1..3}
    fields: {label: word}
patterns:
  get_note: {rate: 1000, read: note, with: [tags]}
  add_note: {rate: 1, create: note, with: [tags]}
layouts:
  embedded:
    notes: {of: note, partition: id, with: [tags]}
  referenced:
    notes: {of: note, partition: id}
    tags: {of: tag, partition: note.id}
"""


def job(url, text=NOTES, **options):
    return Job(study=StudySource("notes", "notes.yaml", text), target=url, **{"duration_s": 0.5} | options)


def quiet(stage, done, total):
    pass


def once(action, stage, done=0):
    """A progress callback that acts the first time that a stage has come so far."""
    pending = [action]

    def progress(now, how_far, total):
        if pending and now == stage and how_far >= done:
            pending.pop()()

    return progress


def locusts(role, parent=None):
    """The masters or the workers that descend from this process."""
    found = []
    for process in (parent or psutil.Process()).children(recursive=True):
        with contextlib.suppress(psutil.Error):
            if f"--{role}" in process.cmdline():
                found.append(process)
    return found


@dataclass
class Simulator:
    url: str
    process: psutil.Process

    def counts(self):
        return control(self.url, "counts")

    def fault(self, **fault):
        control(self.url, "faults", fault)

    def leftovers(self):
        return launch.leftovers(self.url)


@contextlib.contextmanager
def own_simulator():
    before = set(psutil.Process().children())
    with cosmos.running() as url:
        (process,) = set(psutil.Process().children()) - before
        yield Simulator(url, process)
