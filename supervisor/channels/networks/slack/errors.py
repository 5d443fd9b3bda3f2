"""What Slack's error codes mean."""

from slack_sdk.errors import SlackApiError, SlackRequestError
from slack_sdk.web.async_slack_response import AsyncSlackResponse

from supervisor.channels.errors import AccountFailed, FormatRefused, NetworkError, OutcomeUnknown, Rejected, TryLater
from supervisor.channels.networks._web import classify_transport

_BAD_TOKEN = (
    "invalid_auth",
    "not_authed",
    "account_inactive",
    "token_revoked",
    "token_expired",
    "not_allowed_token_type",
)
_BAD_BLOCKS = ("invalid_blocks", "invalid_blocks_format", "msg_blocks_too_long")
_PASSING = ("ratelimited", "rate_limited", "service_unavailable", "request_timeout", "team_added_to_org")
# Slack says of these that a part of the work may have been done.
_UNKNOWN = ("internal_error", "fatal_error", None)
_ADVICE = {
    "not_in_channel": "; invite the app to that channel",
    "channel_not_found": "; check the id, and invite the app if the channel is private",
}


def code_of(error: SlackApiError) -> str | None:
    answer = error.response.data if isinstance(error.response, AsyncSlackResponse) else None
    return answer.get("error") if isinstance(answer, dict) else None


def classify_slack(error: Exception) -> NetworkError | None:
    if isinstance(error, SlackRequestError):
        return TryLater("Slack did not take the upload")
    if not isinstance(error, SlackApiError):
        return classify_transport(error, "Slack")
    code, response = code_of(error), error.response
    if code in _PASSING or "Retry-After" in response.headers:
        return TryLater("Slack asks for a pause", float(response.headers.get("Retry-After", 1)))
    if code in _UNKNOWN:
        return OutcomeUnknown("Slack failed to answer")
    is_socket = response.api_url.endswith("apps.connections.open")
    if code in _BAD_TOKEN or is_socket:
        token = "appToken (xapp-…, with the scope connections:write)" if is_socket else "botToken (xoxb-…)"
        return AccountFailed(f"Slack refuses its {token}: {code}; copy a new one from the app's settings")
    if code == "missing_scope":
        return Rejected(f"the Slack app lacks the scope {response.get('needed')}; add it, and install the app again")
    return (FormatRefused if code in _BAD_BLOCKS else Rejected)(f"Slack says {code}{_ADVICE.get(code or '', '')}")
