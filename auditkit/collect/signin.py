"""Signing in to a server with OAuth, in the browser or as a service, as a source's `oauth` table says."""

import threading
import webbrowser
from collections.abc import Sequence
from urllib.parse import urlsplit

import httpx2
from mcp.client.oauth import (
    BrowserAuth,
    ClientCredentialsAuth,
    Discovery,
    OAuthError,
    OAuthSteps,
    RegisteredClient,
    ServerSettings,
    StepContext,
)

from auditkit.collect.progress import SIGN_IN, advice, tell
from auditkit.model.data import AuditError, Object, sorted_json
from auditkit.model.settings import Source

REDIRECT_URI = "http://127.0.0.1:8976/callback"  # a registered client needs one that does not change
_signed_in: dict[tuple[str, str], httpx2.Auth] = {}  # each source's client and tokens last as long as this process


class _Registered(OAuthSteps):
    """Signs in as a client that the user has registered, at the issuer that the server names or `oauth` pins."""

    def __init__(self, url: str, oauth: Object) -> None:
        self.url, self.oauth = url, oauth

    async def get_client(self, ctx: StepContext, discovery: Discovery, scopes: Sequence[str], /) -> RegisteredClient:
        issuer = discovery.authorization_server.issuer
        is_elsewhere = urlsplit(issuer)[:2] != urlsplit(self.url)[:2]
        if self.oauth.get("client_secret") and is_elsewhere and not self.oauth.get("issuer"):
            how = advice("`issuer` in `oauth=`", "“Issuer”", "--issuer")
            raise OAuthError(
                f"the server wants the client secret sent to {issuer}. If the client is there, give it as {how}",
                reason="invalid_settings",
            )
        return RegisteredClient(
            issuer=issuer,
            client_id=self.oauth["client_id"],
            client_secret=self.oauth.get("client_secret") or None,
        )


async def _open(url: str) -> None:
    if show := SIGN_IN.get():
        show(url)
    else:
        tell(f"Sign in with the browser. If none has opened, go to {url}")
    threading.Thread(target=webbrowser.open, args=(url,), daemon=True).start()  # some browsers block until closed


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
    steps = _Registered(url, oauth) if registered else None
    return BrowserAuth("auditkit", server_settings={url: settings}, steps=steps, open_url=_open)


def _as_a_service(url: str, oauth: Object) -> httpx2.Auth:
    client = {key: oauth.get(key, "") for key in ("issuer", "client_id", "client_secret")}
    if missing := [key for key in client if not client[key]]:
        raise AuditError(f"OAuth client credentials need {' and '.join(missing)}.")
    return ClientCredentialsAuth(url, **client, scopes=oauth.get("scopes", ()))


def authenticator(source: Source) -> httpx2.Auth | None:
    if not source.oauth or not source.url:
        return None
    flow = _in_browser if source.oauth["flow"] == "browser" else _as_a_service
    try:
        return _signed_in.setdefault((source.url, sorted_json(source.oauth)), flow(source.url, source.oauth))
    except (ValueError, TypeError) as error:
        raise AuditError(f"The `oauth` settings cannot be used: {str(error).rstrip('.')}.") from None
