"""What can go wrong on a network. A connector names the kind, and never retries: the mailbox decides that."""

from agentproc.protocol.frames import CallFailed


class NetworkError(CallFailed):
    KIND = ""

    def __init__(self, message: str) -> None:
        super().__init__(message, self.KIND)


class TryLater(NetworkError):
    """Nothing was done: the network is out of reach, or asks for a pause of `seconds`."""

    KIND = "later"

    def __init__(self, message: str, seconds: float = 0) -> None:
        super().__init__(message)
        self.seconds = seconds
        self.kind = f"{self.KIND} {seconds}"


class OutcomeUnknown(NetworkError):
    """The request left, and no answer came back."""

    KIND = "unknown-outcome"


class Rejected(NetworkError):
    """This request will never succeed: the chat is gone, we are blocked, the file is too large."""

    KIND = "rejected"


class FormatRefused(Rejected):
    """The text might pass without its formatting. One plain copy is then sent."""


class TooLarge(Rejected):
    def __init__(self) -> None:
        super().__init__("it is over the size limit (mediaMaxMb)")


class AccountFailed(NetworkError):
    """Only the owner can fix it. The account stops, and `status` shows the message, so say what to do."""

    KIND = "account-failed"


def network_error(error: CallFailed) -> NetworkError:
    """The error that a worker raised, from what crossed its link. Any other failure leaves the outcome unknown."""
    kind, _, seconds = error.kind.partition(" ")
    if kind == TryLater.KIND:
        return TryLater(str(error), float(seconds or 0))
    return {Rejected.KIND: Rejected, AccountFailed.KIND: AccountFailed}.get(kind, OutcomeUnknown)(str(error))
