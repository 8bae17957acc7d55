"""Plays turns whose operations only sleep, in a process that gevent has patched, and prints their totals."""

import locust.env  # isort: skip

import gevent
from gevent.event import Event

from harness.data.operation import Operation
from harness.meter import current_meter
from harness.run.recorder import Recorder, Totals, receive
from harness.run.turn import ScheduledUser, Turn

runner = locust.env.Environment(user_classes=[ScheduledUser]).create_local_runner()
runner.spawn_users({"Caller": 20})
totals, recorder = Totals(), Recorder(runner)
receive(runner, totals.add)


def play(name, run, count, callers, halted=None, grace_s=60, **options):
    operations = [Operation("p", {"n": n}, [], []) for n in range(count)]
    turn = Turn(run, operations, {"p": recorder.series(name, "p")}, grace_s=grace_s, **options)
    turn.play(callers, halted or Event())
    recorder.report()


def slow(operation):
    gevent.sleep(0.02)
    return True, None


def costly(operation):
    current_meter.get().charge += 1
    return slow(operation)


def deferring(operation):
    def later():
        gevent.sleep(0.3)
        current_meter.get().charge += 5

    return True, later


def buggy(operation):
    return bool(1 // operation.given["n"]), None


def hanging(operation):
    halt.set()
    gevent.sleep(600)


halt = Event()
play("queued", slow, 10, callers=1, interval_s=0.001)
play("overloaded", slow, 100, callers=1, interval_s=0.001, grace_s=0.1)
play("capped", costly, 100, callers=4, interval_s=None, allowance=10)
play("deferring", deferring, 10, callers=20, interval_s=0.001)
play("buggy", buggy, 5, callers=1, interval_s=None)
play("halted", hanging, 10, callers=1, interval_s=None, halted=halt)
print(totals.model_dump_json())
