"""A line of the gateway's log file."""

import time

import msgspec


class LogLine(msgspec.Struct):
    time: float
    level: str
    topic: str
    message: str

    def __str__(self) -> str:
        return f"{time.strftime('%F %T', time.localtime(self.time))} {self.level:<7} [{self.topic}] {self.message}"
