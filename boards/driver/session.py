"""A chain of requests, each of which takes effect exactly once."""

import secrets
from collections.abc import Callable

from eigenliquid.boards.driver.channel import Channel
from eigenliquid.boards.driver.messages import TAG_BYTES, Reply, Request
from eigenliquid.model.contract.protocol import Command, State, Status
from eigenliquid.model.support.errors import CheckFailed

MAX_ATTEMPTS = 20

# The state in which a request leaves the board only if it was carried out to its end.
_STATE_AFTER = {
    Command.RUN: State.RUNNING,
    Command.WRITE: State.LOADING,
    Command.COMMIT: State.READY,
}


class Refused(Exception):
    """The board did not carry out a request. The chain must start again."""

    def __init__(self, reply: Reply) -> None:
        super().__init__(reply.status)
        self.reply = reply


class Session:
    """Each request names the one before it, so the board refuses a repeat and sees any gap."""

    def __init__(self, channel: Channel, timeout: float) -> None:
        self._channel = channel
        self._timeout = timeout
        self._previous = bytes(TAG_BYTES)

    def send(
        self, compose: Callable[[float], Request], *, result_bytes: int = 0, beats: int = 0
    ) -> tuple[Request, Reply]:
        """Get one request carried out, and return it with the reply.

        Each attempt calls `compose` with the share of a full batch to send.
        """
        channel = self._channel
        unanswered: dict[bytes, Request] = {}
        waited = 0.0
        while len(unanswered) < MAX_ATTEMPTS and waited < self._timeout:
            request, tag = compose(channel.share), secrets.token_bytes(TAG_BYTES)
            frame = request.encode(previous=self._previous, tag=tag)
            waited += channel.patience
            reply = channel.attempt(frame, tag, body=request.results * result_bytes, beats=beats)
            if reply is None:
                unanswered[tag] = request
                continue
            if reply.status != Status.OK:
                # An earlier attempt may have lost only its reply, with nothing in it to miss.
                earlier = unanswered.get(reply.accepted)
                if (
                    not earlier
                    or earlier.results
                    or _STATE_AFTER.get(earlier.command) != reply.state
                ):
                    raise Refused(reply)
                request = earlier
            self._previous = reply.accepted
            return request, reply
        channel.forget_delays()
        raise self.failure(channel.fault)

    def failure(self, fault: str) -> CheckFailed:
        return CheckFailed(
            f"The link to the board on {self._channel.name} failed: {fault}. "
            "Check the cable and the baud rate, and that it runs an eigenliquid bitstream."
        )
