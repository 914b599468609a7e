"""A simulation within a process: nesting, threads, signals, fork and memory."""

import concurrent.futures
import ctypes
import gc
import os
import signal
import subprocess
import sys
import threading

import pytest
from small_kernels import collide, fill, increment, kernel, launch, simulate, words

import headroom_gpu as hr
from headroom_gpu.device import library
from headroom_gpu.simulation import current


def python(code):
    environment = {**os.environ, "PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))}
    done = subprocess.run(
        [sys.executable, "-c", code], env=environment, capture_output=True, text=True, timeout=300
    )
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


def test_it_needs_no_other_package():
    python("""if True:
        import sys
        sys.modules.update(torch=None, triton=None, numpy=None)
        import headroom_gpu as hr
        assert "ctypes" not in sys.modules
        with hr.simulate("8.6") as simulation:
            assert simulation.card.cc == 86
        import pydoc
        assert "Fault" in pydoc.render_doc(hr)
    """)


def test_exports():
    assert {"simulate", "Fault", "Unchecked"} <= set(dir(hr))
    with pytest.raises(AttributeError, match="simulte"):
        _ = hr.simulte


def test_the_library_has_none_of_cudas_names():
    assert not any(hasattr(library.load(), name) for name in ("cuInit", "cuLaunchKernelEx"))


def test_nesting(simulation, device):
    b, host = words(device, [0] * 32)
    with simulate("8.0") as inner:
        assert current() is inner
        with pytest.raises(hr.Fault):
            launch(inner.device, collide, 0, inner.device.allocate(4), grid=2)
        launch(device, fill, 0, b)
    assert current() is simulation and host[31] == 31
    assert [done.device for done in simulation.launches] == ["sim:9.0", "sim:8.0"]
    assert simulation.failures == inner.failures != []
    with pytest.raises(RuntimeError, match="entered only once"), inner:
        pass


def test_what_outlives_a_simulation():
    with pytest.raises(hr.Fault), simulate() as first:
        b, host = words(first.device, [0] * 32)
        stream = first.device.create_stream()
        launch(first.device, fill, 0, b)
        launch(first.device, fill, 0, b, grid=2)
    assert current() is None and host[31] == 31
    with pytest.raises(RuntimeError, match="sim:9.0 has ended"):
        launch(first.device, fill, 0, b)
    with simulate() as second:
        again = second.device.map(b.host_pointer, b.nbytes, keep=host)
        b.release()
        first.device.destroy_stream(stream)
        launch(second.device, increment, again, again)
    assert (host[31], second.failures, len(second.launches)) == (32, [], 1)


def test_threads_share_the_simulation(simulation, device):
    def count(overruns):
        assert current() is simulation
        a, host = words(device, [0] * 32)
        for _ in range(20):
            launch(device, increment, a, a)
            if overruns:
                with pytest.raises(hr.Fault, match="out-of-bounds"):
                    launch(device, increment, a.address + 128, a)
        return host[0]

    with concurrent.futures.ThreadPoolExecutor(4) as pool:
        assert list(pool.map(count, [False, True] * 2)) == [20] * 4
        with pytest.raises(RuntimeError, match="another thread is simulating sim:9.0"):
            pool.submit(simulate("8.0").__enter__).result()
    assert (len(simulation.launches), len(simulation.failures)) == (120, 40)


def test_a_signal_stops_a_launch_that_would_take_days(simulation, device):
    flag, host = words(device, [0])
    endless = kernel("st.volatile.global.u32 [%b], 1;")

    def interrupt():
        while not host[0]:
            pass
        os.kill(os.getpid(), signal.SIGINT)

    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    threading.Thread(target=interrupt, daemon=True).start()
    try:
        with pytest.raises(KeyboardInterrupt):
            launch(device, endless, 0, flag, grid=(1 << 26, 65535), block=1)
    finally:
        signal.signal(signal.SIGINT, before)
    assert [str(error) for error in simulation.failures] == [
        "kernel k was stopped by KeyboardInterrupt"
    ]
    assert launch(device, fill, 0, flag, block=1).status == "pass"


def test_the_interpreter_exits_while_a_daemon_thread_launches():
    python("""if True:
        import threading
        from small_kernels import *
        device = simulate().device
        flag, host = words(device, [0])
        other = device.allocate(4)
        endless = kernel("st.volatile.global.u32 [%b], 1;")
        arguments = device, endless, 0, flag, (1 << 26, 65535), 1
        threading.Thread(target=launch, args=arguments, daemon=True).start()
        while not host[0]:
            pass
    """)


def test_a_forked_child_goes_on_with_a_copy():
    python("""if True:
        import os
        from small_kernels import *
        with simulate() as simulation:
            a, host = words(simulation.device, [0] * 32)
            launch(simulation.device, increment, a, a)
            child = os.fork()
            launch(simulation.device, increment, a, a)
            if not child:
                os._exit(host[0])
            assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == host[0] == 2
    """)


def test_the_hosts_rounding_mode_is_neither_used_nor_lost(device):
    libm, upward = ctypes.CDLL("libm.so.6"), 0x800
    b, host = words(device, [0])
    add = kernel(
        "mov.b32 %r2, 0f3f800000; add.rn.f32 %r2, %r2, 0f30000000; st.global.b32 [%b], %r2;"
    )
    libm.fesetround(upward)
    try:
        launch(device, add, 0, b, block=1)
        assert libm.fegetround() == upward
    finally:
        libm.fesetround(0)
    assert host[0] == 0x3F800000


def allocated_bytes():
    """What malloc has handed out: uordblks and hblkhd of mallinfo."""

    class Statistics(ctypes.Structure):
        _fields_ = [("fields", ctypes.c_uint * 10)]

    mallinfo = ctypes.CDLL(None).mallinfo
    mallinfo.restype = Statistics
    gc.collect()
    fields = mallinfo().fields
    return fields[7] + fields[4]


def growth(step, count):
    """The bytes that each step leaves behind, once the first have warmed up."""
    sizes = []
    for _ in range(2):
        for _ in range(count):
            step()
        sizes.append(allocated_bytes())
    return (sizes[1] - sizes[0]) / count


def test_launches_leave_nothing_behind(simulation, device):
    a, _ = words(device, [0] * 32)

    def step():
        launch(device, increment, a, device.allocate(128), cooperative=True)
        simulation.launches.clear()

    assert growth(step, 1024) < 64  # an address that has been used takes 8


def test_simulations_leave_nothing_behind():
    def step():
        with simulate() as simulation, pytest.raises(hr.Fault):
            device = simulation.device
            device.record_event(device.create_event(), device.create_stream())
            launch(device, fill, 0, device.allocate(128))
            launch(device, collide, 0, device.allocate(4), grid=2)

    assert growth(step, 300) < 32
