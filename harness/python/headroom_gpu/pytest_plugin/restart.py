"""Makes `--headroom-db FILE` mean the same as `--headroom-db=FILE`.

pytest chooses its root folder before it knows any plugin's options, so it takes FILE for a test's
path once that exists. The tests' ids would then change between the first run and the second.
"""

import os

import pytest


def if_root_is_in_doubt(config: pytest.Config, args: list[str]) -> bool:
    """Returns whether this session gives way to one with the values joined to their options."""
    joined: list[str] = []
    for word in config.invocation_params.args:
        last = joined[-1] if joined else ""
        takes_value = last.startswith("--headroom") and last != "--headroom-pedantic"
        if takes_value and "=" not in last and os.path.exists(word):
            joined[-1] += f"={word}"
        else:
            joined.append(word)
    if len(joined) == len(config.invocation_params.args):
        return False
    args.clear()
    config.known_args_namespace.noconftest = True
    config.pluginmanager.register(_Restart(joined))
    return True


class _Restart:
    def __init__(self, args: list[str]) -> None:
        self.args = args

    @pytest.hookimpl(tryfirst=True)
    def pytest_cmdline_main(self, config: pytest.Config) -> int:
        return pytest.main(self.args, config.invocation_params.plugins)
