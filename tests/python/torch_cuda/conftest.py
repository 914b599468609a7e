import pytest

import headroom_gpu as hr


@pytest.fixture
def simulation():
    with hr.simulate("9.0") as entered:
        yield entered
