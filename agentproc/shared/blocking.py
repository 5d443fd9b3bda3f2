"""Frames on a blocking socket, for processes that must not start Trio, or not yet."""

import socket
from collections import deque

from agentproc.protocol.frames import Frame, FrameReader, LinkClosed, encode_frame


class BlockingFrames:
    def __init__(self, connection: socket.socket) -> None:
        self._socket = connection
        self._reader = FrameReader()
        self._received: deque[Frame] = deque()

    def send(self, frame: Frame) -> None:
        self._socket.sendall(encode_frame(frame))

    def receive(self) -> Frame:
        while not self._received:
            if not (data := self._socket.recv(64 * 1024)):
                raise LinkClosed
            self._received.extend(self._reader.feed(data))
        return self._received.popleft()
