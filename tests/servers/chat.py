"""An OpenAI-compatible server whose answers a test scripts. Run as a program, it prints its port.

    from servers.chat import serving

    with serving("The first answer.", {"status": 429, "headers": {"retry-after": "0"}}, "The last.") as chat:
        Endpoint(chat.url, "small").ask("Hello", 1)
        chat.requests  # each with its "path", "headers" and "body"

Each request takes the next answer, and the last answer repeats. An answer is a text, or a dict of:

    content, finish     the text, and its finish_reason
    call, arguments     a tool to call
    status, headers     with `error` (what goes under that key) or `body` (a text, or any JSON)
    context             the most tokens that the server admits to have read; `usage: False` leaves the count out
    hang, drop          never answer; close the connection
    when                a text: this answer is out of turn, for each request whose JSON holds that text
"""

import json
import subprocess
import sys
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.request import ProxyHandler, build_opener

script, requests = [], []


def next_answer(text):
    if special := next((answer for answer in script if "when" in answer and answer["when"] in text), None):
        return special
    turns = [answer for answer in script if "when" not in answer] or [{"content": "No answer was scripted."}]
    if len(turns) > 1:
        script.remove(turns[0])
    return turns[0]


def completion(answer, request):
    message = {"role": "assistant", "content": answer.get("content")}
    if "call" in answer:
        arguments = answer.get("arguments", {})
        function = {"name": answer["call"], "arguments": arguments if type(arguments) is str else json.dumps(arguments)}
        message["tool_calls"] = [{"id": "call-1", "type": "function", "function": function}]
    finish = answer.get("finish", "tool_calls" if "call" in answer else "stop")
    reply = {"id": "1", "object": "chat.completion", "created": 0, "model": request["model"]}
    reply["choices"] = [{"index": 0, "message": message, "finish_reason": finish}]
    if answer.get("usage", True):
        read = min(len(json.dumps([request["messages"], request.get("tools")])) // 3, answer.get("context", 10**9))
        reply["usage"] = {"prompt_tokens": read, "completion_tokens": 1, "total_tokens": read + 1}
    return reply


class Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def send(self, status, body, headers=()):
        data = (body if isinstance(body, str) else json.dumps(body)).encode()
        self.send_response(status)
        for name, value in ({"Content-Type": "application/json", "Content-Length": len(data)} | dict(headers)).items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(data)

    def do_GET(self):
        self.send(200, requests)

    def do_POST(self):
        text = self.rfile.read(int(self.headers["Content-Length"])).decode()
        request = json.loads(text)
        if self.path == "/script":
            script[:] = [{"content": answer} if isinstance(answer, str) else answer for answer in request]
            requests.clear()
            return self.send(200, {})
        headers = {name.lower(): value for name, value in self.headers.items()}
        requests.append({"path": self.path, "headers": headers, "body": request})
        if self.path != "/v1/chat/completions":
            return self.send(404, {"detail": "Not Found"})
        answer = next_answer(text)
        if answer.get("hang"):
            threading.Event().wait()
        if answer.get("drop"):
            return None
        status = answer.get("status", 200)
        usual = completion(answer, request) if status == 200 else {"error": answer.get("error", {"message": "No."})}
        return self.send(status, answer.get("body", usual), answer.get("headers", ()))


class Chat:
    def __init__(self, port):
        self._root = f"http://127.0.0.1:{port}"
        self.url = f"{self._root}/v1"

    def _fetch(self, path, data=None):
        with build_opener(ProxyHandler({})).open(self._root + path, data) as response:
            return json.load(response)

    def script(self, *answers):
        """Replace the answers, and forget the requests."""
        self._fetch("/script", json.dumps(answers).encode())

    @property
    def requests(self):
        return self._fetch("/requests")


@contextmanager
def serving(*answers):
    with subprocess.Popen([sys.executable, __file__], stdout=subprocess.PIPE, text=True) as process:
        try:
            chat = Chat(int(process.stdout.readline()))
            chat.script(*answers)
            yield chat
        finally:
            process.kill()


if __name__ == "__main__":
    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    print(server.server_port, flush=True)
    server.serve_forever()
