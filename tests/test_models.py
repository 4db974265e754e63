"""Asking a model at an endpoint, or through a command."""

import json
import shlex
import signal
import socket
import subprocess
import sys
import time
import traceback
from contextlib import suppress
from pathlib import Path

import psutil
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from servers.chat import serving

from auditkit import AuditError
from auditkit.collect.models import Command, Endpoint

KEY = "sk-test-8d1f7c02aa93e4b6"
NOW = {"retry-after": "0"}


@pytest.fixture(scope="module")
def chat():
    with serving() as server:
        yield server


@pytest.fixture(autouse=True)
def no_keys(monkeypatch):
    for name in ("OPENAI_API_KEY", "OPENAI_BASE_URL"):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture
def pauses(monkeypatch):
    taken = []
    monkeypatch.setattr(time, "sleep", taken.append)
    return taken


def failure(model, text="Hello", tokens=1):
    with pytest.raises(AuditError) as raised:
        model.ask(text, tokens)
    assert KEY not in "".join(traceback.format_exception(raised.value))
    return str(raised.value)


@pytest.mark.parametrize("end", ["", "/", "/chat/completions"])
def test_the_request_holds_only_what_every_server_takes(chat, end):
    chat.script("Grüße 書")
    assert Endpoint(chat.url + end, "small").ask("Héllo", 2) == "Grüße 書"
    assert [r["body"] for r in chat.requests] == [
        {"model": "small", "messages": [{"role": "user", "content": "Héllo"}], "max_tokens": 25_000}
    ]


def test_an_answer_comes_back_cut_off_or_in_parts(chat):
    parts = [{"type": "thinking", "thinking": []}, {"type": "text", "text": "a"}, {"type": "text", "text": "b"}]
    chat.script({"content": '{"findings": [', "finish": "length"}, {"content": parts, "usage": False})
    endpoint = Endpoint(chat.url, "small")
    assert [endpoint.ask("Hello", 1), endpoint.ask("Hello", 5000)] == ['{"findings": [', "ab"]


def test_what_is_meant_for_openai_goes_to_no_other_address(chat, monkeypatch):
    for name in ("OPENAI_API_KEY", "OPENAI_ADMIN_KEY", "OPENAI_ORG_ID", "OPENAI_PROJECT_ID"):
        monkeypatch.setenv(name, KEY)
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", f"X-Gateway: {KEY}\nauthorization: Bearer {KEY}")
    monkeypatch.setenv("OTHER", "other-key\n")
    chat.script({"status": 401}, "Yes.")
    assert "`key_variable=`" in failure(Endpoint(chat.url, "small"))
    Endpoint(chat.url, "small", "OTHER").ask("Hello", 1)
    assert [request["headers"].get("authorization") for request in chat.requests] == [None, "Bearer other-key"]
    assert KEY not in json.dumps(chat.requests)


def test_the_default_key_goes_to_the_address_that_the_user_paired_it_with(chat, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    monkeypatch.setenv("OPENAI_BASE_URL", chat.url + "/")
    chat.script("Yes.")
    Endpoint(chat.url, "small").ask("Hello", 1)
    assert chat.requests[0]["headers"]["authorization"] == f"Bearer {KEY}"


def test_a_key_does_not_follow_a_redirect_to_another_server(chat, monkeypatch):
    monkeypatch.setenv("OTHER", KEY)
    with serving("Yes.") as other:
        chat.script({"status": 307, "headers": {"Location": f"{other.url}/chat/completions"}})
        assert Endpoint(chat.url, "small", "OTHER").ask("Hello", 1) == "Yes."
        assert KEY not in json.dumps(other.requests)


def test_a_key_that_comes_back_is_taken_out(chat, monkeypatch):
    monkeypatch.setenv("OTHER", KEY)
    endpoint = Endpoint(chat.url, "small", "OTHER")
    chat.script(
        {"status": 401, "error": {"message": f"Wrong key: {KEY[:8]}***{KEY[-4:]}"}},
        {"status": 400, "error": {"message": f"Bad header: Bearer {KEY}"}},
        {"status": 400, "body": "x" * 290 + KEY},
        f"Your key is {KEY}",
    )
    assert failure(endpoint).endswith("refused the key in OTHER (HTTP 401). Check the key.")
    assert "Bad header: Bearer ${KEY}" in failure(endpoint)
    assert KEY[:6] not in failure(endpoint)
    assert endpoint.ask("Hello", 1) == "Your key is ${KEY}"


@pytest.mark.parametrize(
    ("url", "model", "variable", "said"),
    [
        ("localhost:1/v1", "small", "", "http(s) address"),
        ("http://127.0.0.1:port/v1", "small", "", "http(s) address"),
        ("http://[::1/v1", "small", "", "http(s) address"),
        (f"http://me:{KEY}@127.0.0.1:1/v1", "small", "", "without a password"),
        (f"http://127.0.0.1:1/v1?key={KEY}", "small", "", "or a query"),
        ("http://127.0.0.1:1/v1", " ", "", "`model=`"),
        ("", "small", "", "`endpoint=` URL"),
        ("http://127.0.0.1:1/v1", "small", KEY, "is not set"),
        ("http://127.0.0.1:1/v1", "small", "PASTED", "no key has"),
    ],
)
def test_bad_settings_are_refused_before_anything_is_sent(monkeypatch, url, model, variable, said):
    monkeypatch.setenv("PASTED", f"“{KEY}”")
    with pytest.raises(AuditError) as raised:
        Endpoint(url, model, variable)
    assert said in str(raised.value)
    assert KEY not in str(raised.value)


@pytest.mark.parametrize(
    ("answer", "said"),
    [
        ({"status": 429, "error": {"code": "insufficient_quota"}, "headers": NOW}, "is spent"),
        ({"status": 429, "error": {"code": "credit_balance_exhausted"}}, "is spent"),
        ({"status": 429, "error": {"code": "project_spend_limit_exceeded"}}, "is spent"),
        ({"status": 429, "body": [{"error": {"details": [{"quotaId": "RequestsPerDayPerProject"}]}}]}, "is spent"),
        ({"status": 402}, "is spent"),
        ({"status": 400, "error": {"code": "context_length_exceeded"}}, "Lower --context"),
        ({"status": 500, "error": {"type": "exceed_context_size_error"}}, "Lower --context"),
        ({"status": 400, "error": {"message": "prompt is too long: 9 tokens > 8 maximum"}}, "Lower --context"),
        ({"status": 429, "error": {"message": "Request too large for small on tokens per min"}}, "Lower --context"),
        ({"status": 413, "body": ""}, "(HTTP 413). Lower --context"),
        ({"content": "", "finish": "length"}, "Lower --context"),
        ({"status": 429, "headers": {"retry-after": "7200"}}, "again later"),
        ({"status": 503, "headers": {"retry-after": "Fri, 01 Jan 2100 00:00:00 GMT"}}, "again later"),
        ({"status": 404, "error": "model 'small' not found"}, "model 'small' not found). Check the model's name"),
        ({"status": 500, "body": "\x1b[2J\nboom"}, "⟨U+001B⟩[2J boom). Look in the server's log"),
        ({"body": "<html>Welcome</html>"}, "ends in /v1"),
        ({"body": {"error": {"message": "The provider failed"}}}, "The provider failed). Look in the server's log"),
        ({"body": {"choices": []}}, "try again later"),
        ({"content": '{"findings": [', "finish": "error"}, "try again later"),
        ({"content": '{"findings": [', "finish": "content_filter"}, "A content filter"),
        ({"content": 'A draft: {"findings": []} But no, I', "finish": "length"}, "before its answer began"),
        ({"status": 400, "error": {"message": "Invalid schema for function 'billing_list_invoices'"}}, "--clients all"),
        ({"status": 400, "error": {"message": "Invalid schema for function 'get_credit_balance'"}}, "--clients all"),
        ({"status": 400, "error": {"message": "Invalid schema for function 'set_context_size'"}}, "--clients all"),
        ({"status": 400, "error": {"message": "Your credit balance is too low"}}, "is spent"),
        ({"body": {"choices": [{"message": {"refusal": "I cannot"}}]}}, "gave no answer (I cannot)"),
    ],
)
def test_a_failure_is_named(chat, pauses, answer, said):
    chat.script(answer)
    assert said in failure(Endpoint(chat.url, "small"))


@pytest.mark.parametrize("first", [*({"status": status} for status in (408, 429, 500, 503, 529)), {"drop": True}])
def test_what_may_pass_is_tried_again_and_shown(chat, pauses, capsys, monkeypatch, first):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    chat.script(first, {"status": 429, "headers": {"retry-after": "7"}}, "Yes.")
    assert Endpoint(chat.url, "small").ask("Hello", 1) == "Yes."
    assert len(pauses) == 2 and 6 < pauses[1] <= 7
    assert "small: trying again (2 of 4)." in capsys.readouterr().err


@pytest.mark.parametrize(
    ("refusals", "limits"),
    [
        (
            {'"max_tokens"': "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens'"},
            ["max_completion_tokens"],
        ),
        ({'"max_': "This model's maximum context length is 8192 tokens"}, []),
    ],
)
def test_a_limit_on_output_that_is_refused_is_renamed_or_left_out(chat, refusals, limits):
    chat.script(*({"when": when, "status": 400, "error": {"message": said}} for when, said in refusals.items()), "Yes.")
    endpoint = Endpoint(chat.url, "small")
    assert endpoint.ask("Hello", 1) == "Yes."
    asked = len(chat.requests)
    assert endpoint.ask("Hello", 1) == "Yes." and len(chat.requests) == asked + 1
    assert [key for key in chat.requests[-1]["body"] if key.startswith("max_")] == limits


@pytest.mark.parametrize("answer", [{"content": "Let me see"}, {"call": "get_book", "arguments": '{"id": "1'}])
def test_a_choice_that_was_cut_off_is_no_choice(chat, answer):
    chat.script(answer | {"finish": "length"})
    with pytest.raises(AuditError, match="its choice is not known"):
        Endpoint(chat.url, "small").pick("Find it", [], 1)


def test_the_waiting_has_an_end(chat, pauses):
    chat.script({"status": 503, "headers": {"retry-after": "soon"}})
    assert "Run this again later" in failure(Endpoint(chat.url, "small"))
    assert len(chat.requests) == 5


@pytest.mark.parametrize(("context", "tokens"), [(3000, 9000), (4096, 4500), (4095, 4000)])
def test_a_prompt_that_was_silently_cut_is_noticed(chat, context, tokens):
    chat.script({"content": "Yes.", "context": context})
    said = failure(Endpoint(chat.url, "small"), "ab " * 9000, tokens)
    assert f"read only {context:,} tokens of it. Lower --context" in said


def test_a_round_count_by_chance_or_a_thriftier_tokenizer_is_no_cut(chat):
    chat.script({"content": "First.", "context": 4096}, "Second.", {"content": "Third.", "context": 4000})
    endpoint = Endpoint(chat.url, "small")
    assert [endpoint.ask("ab " * 9000, 5000) for _ in range(2)] == ["First.", "Third."]


def test_a_server_that_is_silent_or_gone(chat, pauses):
    chat.script({"hang": True})
    assert "did not answer within 0.2 s" in failure(Endpoint(chat.url, "small", timeout=0.2))
    assert len(chat.requests) <= 1
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        assert "could not be reached" in failure(Endpoint(f"http://127.0.0.1:{closed.getsockname()[1]}", "small"))


def test_openai_is_needed_only_for_an_endpoint(chat, monkeypatch):
    script = "import sys, auditkit.cli, auditkit.collect.models; sys.exit('openai' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == 0
    monkeypatch.setitem(sys.modules, "openai", None)
    assert "extra `reader`" in failure(Endpoint(chat.url, "small"))


VALUES = st.recursive(st.none() | st.integers() | st.text(max_size=4), lambda inner: st.lists(inner, max_size=2))
CALLS = st.lists(st.fixed_dictionaries({"function": st.dictionaries(st.sampled_from(["name", "arguments"]), VALUES)}))
MESSAGES = st.fixed_dictionaries({"content": VALUES, "tool_calls": VALUES | CALLS})
REPLIES = st.fixed_dictionaries(
    {
        "choices": VALUES | st.tuples(st.fixed_dictionaries({"message": VALUES | MESSAGES})),
        "usage": VALUES | st.fixed_dictionaries({"prompt_tokens": VALUES}),
    }
)


@pytest.mark.slow
@settings(max_examples=40)
@given(REPLIES | VALUES)
def test_any_reply_gives_text_or_a_plain_error(chat, reply):
    chat.script({"body": reply})
    endpoint = Endpoint(chat.url, "small")
    with suppress(AuditError):
        assert endpoint.ask("Hello", 1).strip()
    with suppress(AuditError):
        name, arguments = endpoint.pick("Hello", [], 1)
        assert (name is None or name.encode()) and isinstance(arguments, str)


def program(code, *arguments):
    return shlex.join([sys.executable, "-c", f"import os, subprocess, sys, time\n{code}", *arguments])


def test_a_command_gets_the_text_the_environment_and_no_shell(monkeypatch):
    monkeypatch.setenv("MOOD", "calm")
    echo = program("sys.stdout.buffer.write(sys.stdin.buffer.read()); print(os.environ['MOOD'], *sys.argv[1:])")
    command, text = Command(echo + " ${MOOD} ; *"), "書 é\n" * 100_000
    assert command.ask(text, 1) == text + "calm ${MOOD} ; *\n"
    assert command.name == Path(sys.executable).name
    assert Command(program("print('Unread.')")).ask(text, 1) == "Unread.\n"


@pytest.mark.parametrize(
    ("code", "said"),
    [
        ("sys.exit('Sign in first.')", "ended with status 1 (Sign in first)"),
        ("print('Prompt is too long'); sys.exit(1)", "Lower --context"),
        ("print()", "wrote no answer"),
        ("sys.exit(str(sys.argv))", "--api-key"),
        ("sys.exit('Bad: ' + os.environ['SOME_TOKEN'])", "Bad: ${SOME_TOKEN}"),
        ("while True: print('x' * 10**6)", "wrote over 50 MB"),
    ],
)
def test_a_command_that_fails(monkeypatch, code, said):
    monkeypatch.setenv("SOME_TOKEN", KEY[::-1])
    assert said in failure(Command(program(code, "--api-key", KEY)))


@pytest.mark.parametrize(
    ("command", "said"),
    [("", "start with a program"), (f"KEY={KEY} x", "No shell"), ("'x", "split"), (f"no-such-x {KEY}", "not on PATH")],
)
def test_a_command_that_cannot_start(command, said):
    with pytest.raises(AuditError, match=said) as raised:
        Command(command).ask("Hello", 1)
    assert KEY not in str(raised.value)


WITH_A_CHILD = """
child = subprocess.Popen([sys.executable, '-c', 'import time; time.sleep(200)'], start_new_session=True)
open('new', 'w').write(f'{os.getpid()} {child.pid}')
os.rename('new', 'pids')
"""


def survivors():
    found = []
    for pid in Path("pids").read_text().split():
        with suppress(psutil.NoSuchProcess):
            found += [pid] * (psutil.Process(int(pid)).status() != psutil.STATUS_ZOMBIE)
    return found


def test_a_child_that_holds_stdout_neither_delays_the_answer_nor_lives_on():
    assert Command(program(WITH_A_CHILD + "print('Yes.')")).ask("Hello", 1) == "Yes.\n"
    assert survivors() == []


@pytest.mark.slow
def test_a_timeout_ends_the_command_and_its_children():
    assert "did not finish within 3 s" in failure(Command(program(WITH_A_CHILD + "time.sleep(200)"), 3), "x" * 10**6)
    assert survivors() == []


@pytest.mark.slow
def test_an_interrupt_ends_the_command_and_its_children():
    asker = (
        "import signal, sys; signal.signal(signal.SIGINT, signal.default_int_handler)\n"
        "from auditkit.collect.models import Command; Command(sys.argv[1]).ask('x' * 10**6, 1)"
    )
    command = [sys.executable, "-c", asker, program(WITH_A_CHILD + "time.sleep(200)")]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        while not Path("pids").exists() and process.poll() is None:
            time.sleep(0.05)
        process.send_signal(signal.SIGINT)
        assert process.communicate()[1].endswith("KeyboardInterrupt\n")
    assert survivors() == []
