"""Keeps the architectures apart in pytest's cache, for --lf, --ff, --nf and --sw."""

from typing import Any

import pytest

from headroom_gpu.pytest_plugin import ids


def separate(device: str) -> None:
    """The parent records the failures, since it also sees crashes. Other entries are per device."""
    original_get, original_set = pytest.Cache.get, pytest.Cache.set

    def own(key: str) -> str:
        return f"{key}@{device}" if key.startswith("cache/") else key

    def get(cache: pytest.Cache, key: str, default: Any) -> Any:
        if key != ids.LAST_FAILED:
            return original_get(cache, own(key), default)
        failed = map(ids.split, original_get(cache, key, {}))
        return {plain: True for plain, named in failed if named == device}

    def put(cache: pytest.Cache, key: str, value: object) -> None:
        if key != ids.LAST_FAILED:
            original_set(cache, own(key), value)

    patch = pytest.MonkeyPatch()
    patch.setattr(pytest.Cache, "get", get)
    patch.setattr(pytest.Cache, "set", put)
