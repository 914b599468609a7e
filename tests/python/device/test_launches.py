"""What a launch gives, and what it raises."""

import pickle
import struct

import pytest
from small_kernels import INCREMENT, collide, fill, increment, kernel, launch, simulate, words

import headroom_gpu as hr


def test_runs_on_the_hosts_own_memory(simulation, device):
    a, source = words(device, range(64))
    b, target = words(device, [0] * 64)
    source[3] = 1000
    done = launch(device, increment, a, b, grid=2)
    assert list(target) == [value + 1 for value in source]
    assert simulation.launches == [done]
    assert (done.name, done.grid, done.block) == ("increment", (2, 1, 1), (32, 1, 1))
    assert (done.status, done.device, done.ptx_target) == ("pass", "sim:9.0", "sm_80")
    assert done.counters["instructions"] == 2 * 12
    assert done.counters["global_write_sectors"] == 8
    assert launch(device, increment, a, b).counters["instructions"] == 12


def test_resources_have_what_ptxas_reported(device):
    a, _ = words(device, range(256))
    known = kernel(INCREMENT, registers=128, spill_bytes=8)
    resources = launch(device, known, a, a, block=256, shared_bytes=70000).resources
    assert (resources["registers"], resources["spill_bytes"]) == (128, 8)
    assert (resources["shared_bytes"], resources["occupancy"]) == (70000, 0.25)
    assert launch(device, kernel(INCREMENT), a, a).resources["registers"] is None
    with pytest.raises(ValueError, match="registers must be an int from 0 to 255"):
        kernel(INCREMENT, registers=300)


def test_a_fault_names_the_line_the_thread_and_the_argument(simulation, device):
    a, _ = words(device, range(31))
    b, target = words(device, [0] * 32)
    with pytest.raises(hr.Fault) as caught:
        launch(device, increment, a, b, names=[(a.address, "x"), (a.address + 8, "view")])
    fault = caught.value
    assert (fault.kind, fault.kernel) == ("out-of-bounds", "increment")
    for part in ("model.py:42", "kernel increment", "thread (31,0,0)", "'x, view' (124 bytes)"):
        assert part in str(fault)
    assert simulation.failures == [fault]
    assert simulation.launches[-1].error is fault
    assert (fault.launch.status, fault.launch.fault) == ("fault", "out-of-bounds")

    with pytest.raises(hr.Fault, match="'a tensor'"):
        launch(device, increment, a, b)
    assert launch(device, increment, a, b, block=31).counters["instructions"] == 12
    assert target[30] == 31


@pytest.mark.parametrize(
    ("kind", "body", "options"),
    [
        ("race", "st.global.u32 [%b], %i;", {"grid": 2}),
        ("misaligned", "ld.global.u32 %r2, [%a + 2];", {}),
        (
            "deadlock",
            "again: ld.volatile.global.u32 %r2, [%a]; setp.eq.u32 %p0, %r2, 0; @%p0 bra again;",
            {},
        ),
        ("crash", "trap;", {}),
        ("launch-limit", "", {"shared_bytes": 300000}),
        ("launch-limit", "", {"block": 2048}),
        ("launch-limit", "", {"grid": 0}),
        ("launch-limit", "", {"grid": 3, "cluster": 2}),
        ("launch-limit", "", {"grid": 100000, "cooperative": True}),
    ],
)
def test_kinds_of_fault(simulation, device, kind, body, options):
    a, _ = words(device, range(64))
    with pytest.raises(hr.Fault) as caught:
        launch(device, kernel(body), a, a, **options)
    assert caught.value.kind == simulation.launches[0].fault == kind
    assert launch(device, fill, a, a).status == "pass"


def test_code_for_a_newer_architecture_is_a_fault():
    with simulate("8.0") as simulation, pytest.raises(hr.Fault) as caught:
        launch(simulation.device, kernel("", target="sm_90a"), 0, 0)
    assert caught.value.kind == simulation.launches[0].fault == "unsupported-arch"
    assert simulation.failures == [caught.value]


def test_unknown_ptx_is_unchecked(simulation, device):
    with pytest.raises(hr.Unchecked, match="pmevent|suld"):
        launch(device, kernel("suld.b.1d.b32.trap {%r2}, [%a, {%i}];"), 0, 0)
    assert [done.status for done in simulation.launches] == ["unchecked"]
    assert len(simulation.failures) == 1


def test_a_fault_can_be_pickled(device):
    a, _ = words(device, [0])
    with pytest.raises(hr.Fault) as caught:
        launch(device, collide, a, a, grid=2)
    copied = pickle.loads(pickle.dumps(caught.value))
    assert (copied.kind, str(copied), copied.launch.name) == ("race", str(caught.value), "collide")


def test_bad_input_is_no_finding(simulation, device):
    pointer = struct.pack("Q", 0)
    for error, message, what, grid, arguments, options in [
        (ValueError, "takes 2 arguments, not 1", fill, 1, [pointer], {}),
        (ValueError, "argument 1 has 4 bytes, not 8", fill, 1, [pointer, b"1234"], {}),
        (TypeError, "must be bytes", fill, 1, [pointer, 5], {}),
        (ValueError, "a grid is", fill, (1, 1, 1, 1), [pointer] * 2, {}),
        (ValueError, "a grid is", fill, -1, [pointer] * 2, {}),
        (ValueError, "stream or event", fill, 1, [pointer] * 2, {"stream": 12345}),
        (ValueError, "no kernel 'other'", hr.Kernel(fill.ptx, "other"), 1, [], {}),
        (ValueError, "neither PTX", hr.Kernel("hello", "k"), 1, [], {}),
        (ValueError, "%nowhere", kernel("mov.u32 %nowhere, 1;"), 1, [], {}),
    ]:
        with pytest.raises(error, match=message):
            device.launch(what, grid, 32, arguments, **options)
    assert simulation.failures == simulation.launches == []


def test_ptx_saved_on_windows(device):
    b, host = words(device, [9] * 32)
    launch(device, hr.Kernel("\ufeff" + fill.ptx.replace("\n", "\r\n"), "fill"), 0, b)
    assert list(host) == list(range(32))


def c_string(name, text):
    return f".global .b8 {name}[{len(text) + 1}] = {{{', '.join(map(str, text.encode()))}, 0}};"


def test_printf_goes_to_standard_output(device, capsys):
    declarations = (
        ".extern .func (.param .b32 r) vprintf(.param .b64 f, .param .b64 v);"
        + c_string("form", "got %u\n")
    )
    body = """{ .param .b64 f; .param .b64 v; .param .b32 r;
      mov.u64 %d0, form; cvta.global.u64 %d0, %d0; st.param.b64 [f], %d0; st.param.b64 [v], %ai;
      call (r), vprintf, (f, v); }"""
    a, _ = words(device, [7, 0, 8, 0])
    done = launch(device, kernel(body, declarations=declarations), a, a, block=1)
    assert done.output == capsys.readouterr().out == "got 7\n"


def test_a_device_assert_is_a_fault(device):
    declarations = (
        ".extern .func __assertfail(.param .b64 m, .param .b64 f, .param .b32 l, .param .b64 n,"
        ".param .b64 c);" + c_string("why", "index in range")
    )
    body = """{ .param .b64 m; .param .b32 l; .param .b64 c;
      mov.u64 %d0, why; cvta.global.u64 %d0, %d0; st.param.b64 [m], %d0; st.param.b32 [l], 7;
      st.param.b64 [c], 1; call __assertfail, (m, m, l, m, c); }"""
    with pytest.raises(hr.Fault, match="index in range") as caught:
        launch(device, kernel(body, declarations=declarations), 0, 0)
    assert caught.value.kind == "crash"


def test_clusters(device):
    b, host = words(device, [9] * 4)
    ranks = kernel("mov.u32 %r2, %cluster_ctarank; st.global.u32 [%bi], %r2;", target="sm_90")
    launch(device, ranks, 0, b, grid=4, block=1, cluster=2)
    assert list(host) == [0, 1, 0, 1]


def test_a_tensor_map_moves_a_tile(device):
    body = """mov.u32 %r2, tile; mov.u32 %r3, 8; mov.u32 %r4, 1;
      st.shared.v4.u32 [tile], {1, 2, 3, 4};
      fence.proxy.async;
      cp.async.bulk.tensor.2d.global.shared::cta.bulk_group [%a, {%r3, %r4}], [%r2];
      cp.async.bulk.commit_group; cp.async.bulk.wait_group 0;"""
    store = kernel(body, target="sm_90a", declarations=".shared .align 128 .b8 tile[16];")
    matrix, host = words(device, [0] * 32)
    tensor_map = device.allocate(128)
    tensor_map.write(device.tensor_map(matrix.address, "u32", [16, 2], [64], [4, 1]))
    launch(device, store, tensor_map, 0, block=1)
    assert list(host) == [0] * 24 + [1, 2, 3, 4] + [0] * 4
    with pytest.raises(ValueError, match="16"):
        device.tensor_map(matrix.address + 4, "u32", [16, 2], [64], [4, 1])
    with pytest.raises(ValueError, match="stride_bytes must be 1 unsigned"):
        device.tensor_map(matrix.address, "u32", [16, 2], [], [4, 1])
