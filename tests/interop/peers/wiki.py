"""A server on the official Python SDK that takes only its own issuer's JWTs. Arguments: ISSUER PORT."""

import sys

import jwt
from mcp.server.auth.middleware.auth_context import get_access_token
from mcp.server.auth.provider import AccessToken
from mcp.server.auth.settings import AuthSettings
from mcp.server.mcpserver import MCPServer

ISSUER, PORT = sys.argv[1:]
URL = f"http://127.0.0.1:{PORT}/mcp"


class Verifier:
    keys = jwt.PyJWKClient(f"{ISSUER}/jwks")

    async def verify_token(self, token: str) -> AccessToken | None:
        try:
            claims = jwt.decode(token, self.keys.get_signing_key_from_jwt(token), issuer=ISSUER, audience=URL)
        except jwt.PyJWTError:
            return None
        return AccessToken(
            token=token,
            client_id=claims["client_id"],
            scopes=claims.get("scope", "").split(),
            expires_at=claims["exp"],
            resource=claims["aud"],
            subject=claims["sub"],
        )


settings = {
    "issuer_url": ISSUER,
    "resource_server_url": URL,
    "required_scopes": ["use"],
    "validate_token_resource": True,
}
server = MCPServer("wiki", token_verifier=Verifier(), auth=AuthSettings.model_validate(settings))


@server.tool()
def whoami() -> str:
    """Name the account that this call runs under."""
    token = get_access_token()
    assert token is not None
    return str(token.subject)


if __name__ == "__main__":
    server.run("streamable-http", host="127.0.0.1", port=int(PORT))
