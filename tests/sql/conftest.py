from pathlib import Path

import pytest

from hookwatch_daemon.store.database import Database
from tests.support.sandbox import Sandbox


@pytest.fixture(scope="package")
def history():
    """A user whose daemon holds the rows of history.sql. Tests only read them."""
    with Sandbox() as user:
        user.home.create()
        database = Database(user.home)
        database.open(256)
        with database.cursor() as cursor:
            cursor.execute(Path(__file__).with_name("history.sql").read_text("utf-8"))
        database.close()
        user.start_daemon()
        yield user


@pytest.fixture
def client(history):
    return history.client()
