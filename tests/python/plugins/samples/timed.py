"""For the stand-in GPU. Each function queues 100 us of work where it should be timed."""

import os
import time

import imitated_cuda
from formulas import prefill

import headroom_gpu as hr

timed = hr.kernel(op="prefill")


@hr.kernel(op="prefill", role="baseline")
def twice_as_slow(**case):
    imitated_cuda.work()
    return queues(**case)


@timed
def queues(**case):
    imitated_cuda.work()
    return prefill(**case)


@timed
def prepares(**case):
    imitated_cuda.work()
    imitated_cuda.wait()
    return hr.Prepared(lambda: queues(**case)[::-1], finish=lambda outputs: outputs[::-1])


@timed
def waits(**case):
    imitated_cuda.wait()
    return queues(**case)


@hr.kernel(op="prefill", synchronizes=True)
def says_it_waits(**case):
    return waits(**case)


calls = []


@timed
def tires(**case):
    calls.append(queues(**case))
    return calls[-1] if len(calls) < 6 else (calls[-1][0] * 2, calls[-1][1])


@hr.kernel(op="prefill", role="variant")
def crashes():
    os.abort()  # crashes


@hr.kernel(op="prefill", role="variant")
def hangs():
    time.sleep(1000)  # hangs
