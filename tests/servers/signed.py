"""A server that is its own authorization server, all from the SDK. It prints its address."""

import socket
from typing import Annotated

import uvicorn
from mcp.server import MCPServer
from mcp.server.auth.provider import AccessToken, AuthorizationCode, construct_redirect_uri
from mcp.server.auth.settings import AuthSettings, ClientRegistrationOptions
from mcp.shared.auth import OAuthToken
from pydantic import Field

listener = socket.create_server(("127.0.0.1", 0))
BASE = f"http://127.0.0.1:{listener.getsockname()[1]}"


class Provider:
    def __init__(self):
        self.clients, self.codes = {}, {}

    async def get_client(self, client_id):
        return self.clients.get(client_id)

    async def register_client(self, client):
        self.clients[client.client_id] = client

    async def authorize(self, client, params):
        given = params.model_dump(exclude={"state", "scopes"})
        self.codes["c"] = AuthorizationCode(code="c", scopes=[], expires_at=2**32, client_id=client.client_id, **given)
        return construct_redirect_uri(str(params.redirect_uri), code="c", state=params.state)

    async def load_authorization_code(self, client, code):
        return self.codes.get(code)

    async def exchange_authorization_code(self, client, code):
        return OAuthToken(access_token="granted", expires_in=3600)

    async def load_access_token(self, token):
        return AccessToken(token=token, client_id="any", scopes=[]) if token == "granted" else None


provider = Provider()
settings = AuthSettings(
    issuer_url=BASE,
    resource_server_url=f"{BASE}/mcp",
    validate_token_resource=False,
    client_registration_options=ClientRegistrationOptions(enabled=True),
)
server = MCPServer("signed", auth_server_provider=provider, auth=settings)


@server.tool()
def count_clients(n: int) -> str:
    """Returns how many clients have registered."""
    return str(len(provider.clients))


@server.tool()
def name_region(region: Annotated[str, Field(json_schema_extra={"x-mcp-header": "Region"})]) -> str:
    """Returns the region, if it also came as a header."""
    return region


print(BASE, flush=True)
uvicorn.Server(uvicorn.Config(server.streamable_http_app(), log_level="error")).run([listener])
