"""An HTTP server with one habit for each path, and an OAuth authorisation server. It prints its port."""

import base64
import gzip
import hashlib
import json
import queue
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlsplit

TOKEN = "tok-5f1d9c77a0b3e2"
CLIENTS = {"registered": None, "desk": None, "robot": "s3cret-value"}  # the first is the one that registers itself
ENDPOINTS = ["authorization", "token", "registration"]
events, seen, authorized, refusals, issuers = queue.Queue(), [], {}, [], []


def reply(request, more=""):
    tool = {"name": "get_book", "description": "Reads a book. " + more, "inputSchema": {"type": "object"}}
    results = {
        "initialize": {
            "protocolVersion": "2025-06-18",
            "capabilities": {"tools": {}},
            "serverInfo": {"name": "web", "version": "1"},
        },
        "tools/list": {"tools": [tool]},
    }
    body = (
        {"result": results[request["method"]]}
        if request["method"] in results
        else {"error": {"code": -32601, "message": "No"}}
    )
    return {"jsonrpc": "2.0", "id": request["id"], **body}


class Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def send(self, status, body=None, **headers):
        self.send_response(status)
        for name, value in ({"Content_Type": "application/json"} | headers).items():
            self.send_header(name.replace("_", "-"), value)
        self.end_headers()
        data = (body if isinstance(body, str) else "" if body is None else json.dumps(body)).encode()
        self.wfile.write(gzip.compress(data) if "Content_Encoding" in headers else data)

    def grant(self, form, given):
        """A token for a known client, with its secret and, after a browser's visit, with the proof of PKCE."""
        basic = base64.b64decode(given.removeprefix("Basic ")).decode().split(":") if given else None
        name, secret = basic or (form.get("client_id"), form.get("client_secret"))
        if name not in CLIENTS or CLIENTS[name] != secret:
            return self.send(401, {"error": "invalid_client"})
        if form["grant_type"] == "authorization_code":
            proof = base64.urlsafe_b64encode(hashlib.sha256(form["code_verifier"].encode()).digest()).rstrip(b"=")
            sent = {"client_id": name, "redirect_uri": form["redirect_uri"], "code_challenge": proof.decode()}
            if form["code"] != "granted" or not sent.items() <= authorized.items():
                return self.send(400, {"error": "invalid_grant"})
        return self.send(200, {"access_token": TOKEN, "token_type": "Bearer"})

    def paged(self, request, query):
        """Two pages. The first requests for the one that `page` names are refused with `status`."""
        body, page = reply(request), (request.get("params") or {}).get("cursor", "1")
        if request["method"] == "tools/list":
            if page == query["page"][0] and len(refusals) < int(query["times"][0]):
                refusals.append((time.time(), self.headers["Mcp-Session-Id"]))
                return self.send(int(query["status"][0]), Retry_After=query.get("wait", ["1"])[0])
            if query["status"] == ["404"] and self.headers["Mcp-Session-Id"] in [lost for _, lost in refusals]:
                return self.send(404)
            if query["status"] == ["429"] and refusals and time.time() < refusals[-1][0] + 1:
                return self.send(403)
            body["result"]["tools"][0]["name"] = f"get_{page}"
            body["result"] |= {"nextCursor": "2"} if page == "1" else {}
        return self.send(200, body, Mcp_Session_Id=f"session-{len(refusals)}")

    def do_GET(self):
        url, base = urlsplit(self.path), f"http://{self.headers['Host']}"
        if url.path != "/seen":
            seen.append([url.path, self.headers.get("Authorization", "")])
        query = {key: values[0] for key, values in parse_qs(url.query).items()}
        if url.path in ("/sse", "/old"):
            self.send(200, "event: endpoint\ndata: /messages\n\n", Content_Type="text/event-stream")
            while True:
                message = events.get()
                self.wfile.write(f"event: message\ndata: {json.dumps(message)}\n\n".encode())
                if "tools" in message[0].get("result", {}):
                    return
        elif url.path == "/seen":
            self.send(200, seen)
        elif url.path == "/authorized":
            self.send(200, authorized)
        elif url.path == "/close-registration":
            ENDPOINTS.remove("registration")
            self.send(200)
        elif url.path == "/name-issuer":
            issuers.append(query["at"])
            self.send(200)
        elif url.path == "/odd/place":  # only the challenge leads here
            self.send(200, {"resource": f"{base}/oauth", "authorization_servers": [f"{[base, *issuers][-1]}/issuer"]})
        elif url.path == "/.well-known/oauth-authorization-server/issuer":
            endpoints = {f"{name}_endpoint": f"{base}/issuer/{name}" for name in ENDPOINTS}
            grants = ["authorization_code", "client_credentials"]
            self.send(
                200,
                {
                    "issuer": f"{base}/issuer",
                    "response_types_supported": ["code"],
                    "grant_types_supported": grants,
                    "code_challenge_methods_supported": ["S256"],
                    **endpoints,
                },
            )
        elif url.path == "/issuer/authorization":
            authorized.update(query)
            answer = "code=granted" if query["client_id"] in CLIENTS else "error=access_denied"
            self.send(302, Location=f"{query['redirect_uri']}?{answer}&state={query['state']}")
        else:
            self.send(404)

    def do_POST(self):
        text, url = self.rfile.read(int(self.headers["Content-Length"])).decode(), urlsplit(self.path)
        given = self.headers.get("Authorization", "")
        seen.append([url.path, given])
        if url.path == "/issuer/registration":
            return self.send(201, json.loads(text) | {"client_id": "registered"})
        if url.path == "/issuer/token":
            return self.grant({key: values[0] for key, values in parse_qs(text).items()}, given)
        if url.path in ("/oauth", "/bare") and given != f"Bearer {TOKEN}":
            challenge = {"WWW_Authenticate": f'Bearer resource_metadata="http://{self.headers["Host"]}/odd/place"'}
            return self.send(401, **(challenge if url.path == "/oauth" else {}))
        if url.path == "/moved":
            return self.send(307, Location=parse_qs(url.query).get("to", ["/mcp"])[0])
        if status := {"/forbidden": 403, "/sse": 405, "/old": 405, "/broken": 500}.get(url.path):
            return self.send(status)
        request = json.loads(text)
        if "id" not in request or url.path == "/messages":
            if "id" in request:
                events.put([reply(request, "\ud83d")])
            return self.send(202)
        if url.path == "/paged":
            return self.paged(request, parse_qs(url.query))
        if url.path == "/huge":
            return self.send(
                200, f"data: {json.dumps(reply(request, 'word ' * 400_000))}\n\n", Content_Type="text/event-stream"
            )
        if url.path == "/odd":  # half of a surrogate pair, in each wrapping that the query names
            note = {"jsonrpc": "2.0", "method": "notifications/message", "params": {"level": "info", "data": "hi"}}
            body = reply(request, "\ud83d")
            text = json.dumps([note, body] if "batch" in url.query else body, indent=1)
            headers = {"Content_Encoding": "gzip"} if "gzip" in url.query else {}
            if "events" in url.query:
                text = "id: 1\ndata:\n\n: ping\n\ndata: " + text.replace("\n", "\r\ndata: ") + "\r\n\r\n"
                headers["Content_Type"] = "text/event-stream; charset=utf-8"
            return self.send(200, text, **headers)
        if self.headers.get("Speak") == "newest" and request["method"] == "server/discover":
            found = {"supportedVersions": ["2026-07-28"], "capabilities": {"tools": {}}}
            envelope = {"resultType": "complete", "ttlMs": 0, "cacheScope": "private"}
            return self.send(200, {"jsonrpc": "2.0", "id": request["id"], "result": found | envelope})
        if url.path == "/no-tools" and request["method"] != "initialize":
            return self.send(404, reply(request | {"method": "unknown"}))
        if url.path == "/no-tools":
            return self.send(200, json.dumps(reply(request)).replace('"tools"', '"logging"'))
        return self.send(200, reply(request), Mcp_Session_Id="one")

    def do_DELETE(self):
        self.send(405)


server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
print(server.server_port, flush=True)
server.serve_forever()
