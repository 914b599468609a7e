"""The arguments of `simulate`."""

import pytest
from small_kernels import collide, increment, kernel, launch, simulate, words

import headroom_gpu as hr


@pytest.mark.parametrize("name", ["9.0", 9.0, 90, "90", "sm_90", "SM_90a", "sim:9.0", " 9.0\n"])
def test_names_of_an_architecture(name):
    card = simulate(name).card
    assert (card.id, card.capability, card.shared_per_block) == ("sim:9.0", (9, 0), 232448)


def test_a_card_has_its_own_size():
    with simulate("T4") as simulation:
        card, device = simulation.card, simulation.device
        assert (card.id, card.name, card.cc) == ("sim:t4", "Tesla T4", 75)
        assert card.stored_name == "simulated Tesla T4"
        b, host = words(device, [0])
        count = kernel("mov.u32 %r2, %nsmid; st.global.u32 [%b], %r2;", target="sm_75")
        launch(device, count, 0, b, block=1)
        assert host[0] == card.multiprocessors == 40
        with pytest.raises(MemoryError, match="are in use"):
            device.map(b.host_pointer, card.memory_bytes, written=False, poison=False)


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"device": "6.1"}, ValueError, "unknown compute capability '6.1'; choose from 7.5"),
        ({"device": "h100"}, ValueError, "unknown card 'h100'; did you mean 'h100-sxm' or"),
        ({"device": ""}, ValueError, "unknown card"),
        ({"device": "9.0\0"}, ValueError, "NUL"),
        ({"device": None}, TypeError, "not as None"),
        ({"schedules": 0}, ValueError, "schedules must be from 1 to 1000"),
        ({"schedules": "2"}, TypeError, "schedules must be an int"),
        ({"pedantic": "no"}, TypeError, "pedantic must be True or False"),
        ({"autotune": 0}, ValueError, "autotune must be"),
        ({"suppress": ["race"]}, ValueError, "the suppression 'race'"),
        ({"suppressions": "missing.txt"}, ValueError, "missing.txt"),
    ],
)
def test_bad_options(options, error, message):
    with pytest.raises(error, match=message):
        simulate(**options)


past_the_stack = kernel("alloca.u32 %r2, 2000;")


def test_a_hazard_is_listed_each_time_and_printed_once(simulation, device, capsys):
    first, second = (launch(device, past_the_stack, 0, 0) for _ in range(2))
    assert len(first.hazards) == 1 and "model.py:42" in first.hazards[0]
    assert simulation.hazards == first.hazards == second.hazards
    assert capsys.readouterr().err == f"hazard: {first.hazards[0]}\n"
    device.hazard("one of the caller's", second)
    assert simulation.hazards[1:] == second.hazards[1:] == ["one of the caller's"]


def test_pedantic():
    with simulate(pedantic=True) as simulation:
        with pytest.raises(hr.Fault, match="model.py:42"):
            launch(simulation.device, past_the_stack, 0, 0)
        with pytest.raises(hr.Fault, match="one of the caller's"):
            simulation.device.hazard("one of the caller's")
    assert len(simulation.failures) == 2


def test_suppressions(tmp_path, capsys):
    text = "race:collide@model.py:42"
    (tmp_path / "known.txt").write_bytes(f"\ufeff# known\r\n{text}\r\n".encode())
    for options in [{"suppress": text}, {"suppressions": tmp_path / "known.txt"}]:
        with simulate(**options) as simulation:
            b, _ = words(simulation.device, [0])
            assert launch(simulation.device, collide, 0, b, grid=2).suppressed == [text]
        assert capsys.readouterr().err == f"suppressed: {text}\n"
    with simulate(suppress="race:collide@model.py:43") as simulation, pytest.raises(hr.Fault):
        launch(simulation.device, collide, 0, simulation.device.allocate(4), grid=2)
    assert "'race:collide@model.py:43' matched nothing" in capsys.readouterr().err


def test_lines(device):
    a, _ = words(device, range(32))
    assert launch(device, increment, a, a).lines == []
    with simulate(by_line=True, schedules=2) as simulation:
        a, _ = words(simulation.device, range(32))
        for _ in range(2):
            lines = launch(simulation.device, increment, a, a).lines
            assert [(line["line"], line["counters"]["instructions"]) for line in lines] == [
                (42, 4),
                (10, 8),
            ]


TICKET = "atom.global.add.u32 %r2, [%a], 1;"
draw = kernel(TICKET + "st.global.u32 [%bi], %r2;")


def test_each_schedule_starts_from_the_same_memory(capsys):
    with simulate(schedules=4) as simulation:
        a, host = words(simulation.device, range(64))
        done = launch(simulation.device, increment, a, a, grid=2)
    assert list(host) == list(range(1, 65))
    assert done.counters["instructions"] == 2 * 12
    assert capsys.readouterr().err == ""


@pytest.mark.parametrize(
    ("options", "tickets", "is_noted"),
    [
        ({}, [0, 1, 2], False),
        ({"schedule": 2}, [2, 1, 0], False),
        ({"schedules": 2}, [2, 1, 0], True),
    ],
)
def test_results_that_differ_from_the_first_schedules_are_kept(capsys, options, tickets, is_noted):
    with simulate(threads=1, **options) as simulation:
        (a, _), (b, host) = words(simulation.device, [0]), words(simulation.device, [9] * 3)
        launch(simulation.device, draw, a, b, grid=3, block=1)
    assert list(host) == tickets
    assert ("wrote other bytes under schedule 2" in capsys.readouterr().err) == is_noted


def test_a_later_schedule_that_agrees_with_the_first_hides_nothing():
    def tickets(**options):
        with simulate(**options) as simulation:
            (a, _), (b, host) = words(simulation.device, [0]), words(simulation.device, [9] * 2)
            launch(simulation.device, draw, a, b, grid=2, block=1)
        return list(host)

    agreeing = next(number for number in range(3, 50) if tickets(schedule=number) == [0, 1])
    assert tickets(schedules=agreeing) == [1, 0]


def test_a_fault_of_another_schedule_names_it():
    in_order = kernel(TICKET + "setp.ne.u32 %p0, %r2, %i; @%p0 trap;")
    with simulate(threads=1) as simulation:
        launch(simulation.device, in_order, words(simulation.device, [0])[0], 0, grid=3, block=1)
    with (
        simulate(schedules=3) as simulation,
        pytest.raises(hr.Fault, match="under schedule 2 of 3: "),
    ):
        launch(simulation.device, in_order, words(simulation.device, [0])[0], 0, grid=3, block=1)
