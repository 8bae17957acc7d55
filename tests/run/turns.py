"""Plays turns whose operations only sleep, in a process that gevent has patched, and prints their totals."""

import locust.env  # isort: skip

import gevent
from gevent.event import Event

from harness.budget import Budget
from harness.data.operation import Operation
from harness.meter import current_meter
from harness.run.messages import listen
from harness.run.recorder import Recorder, RunTotals
from harness.run.turn import ScheduledUser, Turn

runner = locust.env.Environment(user_classes=[ScheduledUser]).create_local_runner()
runner.spawn_users({"ScheduledUser": 20})
totals, recorder = RunTotals(), Recorder(runner)
listen(runner, RunTotals, lambda _, delta: totals.add(delta))


def play(name, run, count, callers, halted=None, grace_s=60, **options):
    operations = [Operation("p", {"n": n}, [], []) for n in range(count)]
    turn = Turn(run, operations, {"p": recorder.series(name, "p")}, grace_s=grace_s, **options)
    turn.run(callers, halted or Event())
    recorder.report()


def slow(operation):
    gevent.sleep(0.02)
    return lambda: True


def costly(operation):
    meter = current_meter.get()
    reserved = meter.budget.reserve(1)
    finish = slow(operation)
    meter.budget.release(reserved)
    meter.pay(1)
    return finish


def deferring(operation):
    def later():
        gevent.sleep(0.3)
        current_meter.get().charge += 5
        return True

    return later


def buggy(operation):
    found = bool(1 // operation.given["n"])
    return lambda: found


def hanging(operation):
    halt.set()
    gevent.sleep(600)


halt = Event()
play("queued", slow, 10, callers=1, interval_s=0.001)
play("overloaded", slow, 100, callers=1, interval_s=0.001, grace_s=0.1)
play("capped", costly, 100, callers=4, interval_s=None, budget=Budget(10))
play("deferring", deferring, 10, callers=20, interval_s=0.001)
play("buggy", buggy, 5, callers=1, interval_s=None)
play("halted", hanging, 10, callers=1, interval_s=None, halted=halt)
print(totals.model_dump_json())
