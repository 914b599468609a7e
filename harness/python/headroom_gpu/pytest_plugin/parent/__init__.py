"""The pytest that the user started, which shows its children's work as one session."""

import pytest

from headroom_gpu.pytest_plugin import options
from headroom_gpu.pytest_plugin.parent.database import Database
from headroom_gpu.pytest_plugin.parent.process import Command
from headroom_gpu.pytest_plugin.parent.session import Session
from headroom_gpu.pytest_plugin.parent.summary import Summary


def install(config: pytest.Config, plugin_name: str) -> None:
    given = config.known_args_namespace
    cards = options.cards(given)
    session = Session(config, [card.id for card in cards], Command(config, plugin_name))
    # conftest.py is read here too, for its options and its reporting hooks.
    options.simulate_until_exit(config, cards[0].id)
    config.pluginmanager.register(session, "headroom-session")
    config.pluginmanager.register(Summary(session), "headroom-summary")
    if given.headroom_db and not given.collectonly:
        config.pluginmanager.register(Database(config, cards, session), "headroom-database")
    elif given.headroom_label and not given.headroom_db:
        raise pytest.UsageError("--headroom-label needs --headroom-db")
