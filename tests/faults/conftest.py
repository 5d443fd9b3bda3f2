from tests.channels.conftest import telegram

__all__ = ["telegram"]
