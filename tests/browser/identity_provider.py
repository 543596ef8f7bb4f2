"""A minimal OpenID Connect provider. It signs in the server's `subject` without a prompt."""

import json
import threading
import time
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlencode, urlsplit

from joserfc import jwt
from joserfc.jwk import KeySet, RSAKey

SIGNING_KEY = RSAKey.generate_key(2048, auto_kid=True)


class OidcRequestHandler(BaseHTTPRequestHandler):
    def do_GET(self):
        issuer, url = self.server.url, urlsplit(self.path)
        if url.path == "/authorize":
            query = dict(parse_qsl(url.query))
            self.server.nonce = query["nonce"]
            callback_query = urlencode({"code": "code", "state": query["state"]})
            self.send_response(302)
            self.send_header("Location", f"{query['redirect_uri']}?{callback_query}")
            self.end_headers()
        elif url.path == "/keys":
            self.send_json(KeySet([SIGNING_KEY]).as_dict(private=False))
        else:
            paths = {"authorization_endpoint": "/authorize", "token_endpoint": "/token"}
            paths |= {"jwks_uri": "/keys", "issuer": ""}
            self.send_json({name: issuer + path for name, path in paths.items()})

    def do_POST(self):
        self.rfile.read(int(self.headers["Content-Length"]))
        server, now = self.server, int(time.time())
        claims = {"iss": server.url, "sub": server.subject, "aud": "lbsn", "nonce": server.nonce}
        claims |= {"iat": now, "exp": now + 600}
        token = jwt.encode({"alg": "RS256", "kid": SIGNING_KEY.kid}, claims, SIGNING_KEY)
        self.send_json({"id_token": token, "access_token": "token", "token_type": "Bearer"})

    def send_json(self, content):
        self.send_response(200)
        self.end_headers()
        self.wfile.write(json.dumps(content).encode())


@contextmanager
def run_identity_provider():
    """Yield a server on loopback, whose `url` is the issuer."""
    with ThreadingHTTPServer(("127.0.0.1", 0), OidcRequestHandler) as server:
        server.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
