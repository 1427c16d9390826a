"""A chain of requests, each of which takes effect exactly once."""

import secrets
from collections.abc import Callable

from eigenliquid.boards.driver.channel import Channel, Silence
from eigenliquid.model.contract.messages import TAG_BYTES, Reply, Request
from eigenliquid.model.contract.protocol import Command, State, Status
from eigenliquid.model.support.errors import CheckFailed

MAX_ATTEMPTS = 20
_BACKOFF = 1.5
_PAUSE_MARGIN = 3
_SMALLEST_SHARE = 1 / 32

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
        self._least_patience = channel.least_patience
        self._share = 1.0
        self.faults = 0  # attempts that went unanswered or were refused

    def send(
        self, compose: Callable[[float], Request], *, result_bytes: int = 0, heartbeats: int = 0
    ) -> tuple[Request, Reply]:
        """Get one request carried out, and return it with the reply.

        Each attempt calls `compose` with the share of a full batch that is likely to get through.
        """
        unanswered: dict[bytes, Request] = {}
        patience = max(self._least_patience, _PAUSE_MARGIN * self._channel.longest_pause)
        left = self._timeout
        while len(unanswered) < MAX_ATTEMPTS and left > 0:
            request, tag = compose(self._share), secrets.token_bytes(TAG_BYTES)
            packet = request.encode(previous=self._previous, tag=tag)
            body = request.results * result_bytes
            try:
                reply = self._channel.attempt(
                    packet, tag, body=body, heartbeats=heartbeats, patience=min(patience, left)
                )
            except Silence as silence:
                fault, left, patience = str(silence), left - patience, patience * _BACKOFF
            else:
                if reply is not None:
                    self.faults += reply.status != Status.OK
                    self._share = min(1.25 * self._share, 1)
                    done = request if reply.status == Status.OK else self._done(unanswered, reply)
                    self._previous = reply.accepted
                    return done, reply
                fault = "its replies arrive damaged"
            unanswered[tag] = request
            self.faults += 1
            self._share = max(self._share / 2, _SMALLEST_SHARE)
        raise self.failure(fault)

    def _done(self, unanswered: dict[bytes, Request], refusal: Reply) -> Request:
        """The earlier attempt that lost only its reply, with nothing in that to miss."""
        earlier = unanswered.get(refusal.accepted)
        if earlier is None:
            raise Refused(refusal)
        if _STATE_AFTER.get(earlier.command) != refusal.state:
            # It was late, not lost, and the repeat has cut it off.
            self._least_patience = min(2 * self._least_patience, self._timeout / 4)
            raise Refused(refusal)
        if earlier.results:
            raise Refused(refusal)
        return earlier

    def failure(self, fault: str) -> CheckFailed:
        return CheckFailed(
            f"The link to the board on {self._channel.name} failed: {fault}. "
            "Check the cable, that it runs an eigenliquid bitstream, and that --baud is the rate "
            "that the bitstream was built with."
        )
