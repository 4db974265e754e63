"""OAuth, from a source's `oauth` table."""

from collections.abc import Sequence

import httpx2
from mcp.client.oauth import (
    BrowserAuth,
    ClientCredentialsAuth,
    Discovery,
    OAuthSteps,
    RegisteredClient,
    ServerSettings,
    StepContext,
)

from auditkit.model.data import AuditError, Object
from auditkit.model.settings import Source

REDIRECT_URI = "http://127.0.0.1:8976/callback"  # a registered client needs one that does not change


class _Registered(OAuthSteps):
    """Signs in as a client that the user has registered, at the issuer that the server names or `oauth` pins."""

    def __init__(self, oauth: Object) -> None:
        self.oauth = oauth

    async def get_client(self, ctx: StepContext, discovery: Discovery, scopes: Sequence[str], /) -> RegisteredClient:
        return RegisteredClient(
            issuer=discovery.authorization_server.issuer,
            client_id=self.oauth["client_id"],
            client_secret=self.oauth.get("client_secret") or None,
        )


def _in_browser(url: str, oauth: Object) -> httpx2.Auth:
    registered = bool(oauth.get("client_id"))
    if oauth.get("client_secret") and not registered:
        raise AuditError("An OAuth client_secret needs its client_id.")
    redirect_uri = oauth.get("redirect_uri") or (REDIRECT_URI if registered else None)
    settings = ServerSettings(
        issuer=oauth.get("issuer") or None,
        scopes=oauth.get("scopes") or None,
        redirect_uri=redirect_uri,
        allow_fixed_redirect_uri=bool(redirect_uri),
    )
    return BrowserAuth("auditkit", server_settings={url: settings}, steps=_Registered(oauth) if registered else None)


def authenticator(source: Source) -> httpx2.Auth | None:
    oauth, needed = source.oauth, ("issuer", "client_id", "client_secret")
    if not oauth or not source.url:
        return None
    try:
        if oauth["flow"] == "browser":
            return _in_browser(source.url, oauth)
        if missing := [key for key in needed if not oauth.get(key)]:
            raise AuditError(f"OAuth client credentials need {' and '.join(missing)}.")
        return ClientCredentialsAuth(source.url, scopes=oauth.get("scopes", []), **{key: oauth[key] for key in needed})
    except (ValueError, TypeError) as error:
        raise AuditError(f"The `oauth` settings cannot be used: {str(error).rstrip('.')}.") from None
