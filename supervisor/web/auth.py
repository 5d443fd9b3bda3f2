"""The gateway's token or password."""

import hmac

from supervisor.config.settings import HttpSettings
from supervisor.web.exchange import Exchange, HttpError


def require_owner(exchange: Exchange, http: HttpSettings) -> None:
    if not http.auth_required:
        # With no credential to ask for, any web page could post here. Only browsers send this header.
        if "origin" in exchange.headers:
            raise HttpError(403, "browsers are refused while gateway.auth.mode is none")
        return
    challenge = [("www-authenticate", "Bearer")]
    if not http.secret:
        raise HttpError(401, "the gateway has no token; set gateway.auth.token or run `clawherd setup`", challenge)
    scheme, _, given = exchange.headers.get("authorization", "").partition(" ")
    if scheme.lower() != "bearer" or not hmac.compare_digest(given.strip().encode(), http.secret.encode()):
        raise HttpError(401, "Unauthorized: send the gateway's token as `Authorization: Bearer`", challenge)
