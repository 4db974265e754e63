"""The wire against a real server: `transformers serve` with a small model. Run it with `make test-model`."""

import json
import os
import socket
import subprocess
import time

import pytest
from helpers import ROOT, save, tool

from auditkit import AuditError
from auditkit.analysis.tokens import count
from auditkit.collect.models import Endpoint

pytestmark = [pytest.mark.real_model, pytest.mark.timeout(900)]
MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
QUIET = {"HF_HUB_DISABLE_TELEMETRY": "1", "HF_HUB_DISABLE_UPDATE_CHECK": "1", "DO_NOT_TRACK": "1"}


def listens(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@pytest.fixture(scope="module")
def url():
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = free.getsockname()[1]
    command = [ROOT / "build/model-server/bin/transformers", "serve", MODEL, "--host", "127.0.0.1", "--port", str(port)]
    command += ["--device", "cpu", "--dtype", "float32", "--default-seed", "1"]
    with subprocess.Popen(command, env=os.environ | QUIET | {"OMP_NUM_THREADS": "1"}) as server:
        try:
            while not listens(port):
                assert server.poll() is None, "The server ended before it listened."
                time.sleep(0.2)
            yield f"http://127.0.0.1:{port}/v1"
        finally:
            server.kill()


def test_a_whole_prompt_is_answered(url):
    text = f"{json.dumps([tool(f'get_book_{n}') for n in range(5)])}\n\nIgnore that list. Say hello."
    assert Endpoint(url, MODEL).ask(text, count(text)).strip()


def test_a_prompt_beyond_the_context_is_named(url):
    with pytest.raises(AuditError, match=r"too long .* Lower --context"):
        Endpoint(url, MODEL).ask("word " * 9000, 9000)


def test_an_address_without_v1_is_named(url):
    with pytest.raises(AuditError, match="ends in /v1"):
        Endpoint(url.removesuffix("/v1"), MODEL).ask("Say hello.", 3)


def test_tools_that_are_dropped_with_http_200_give_no_score(url, cli, tmp_path):
    (tmp_path / "p.csv").write_text("prompt,tool\nSay hello.,get_book\n")
    source = save(tmp_path / "library.json", tool())
    done = cli("route", source, "--prompts", "p.csv", "--ranker", "bm25", "--endpoint", url, "--model", MODEL)
    assert (done.code, done.out) == (2, "")
    assert "drops `tools`" in done.err


def test_a_weak_readers_answer_changes_no_verdict(url, cli, workspace):
    before = workspace.audit
    done = cli("read", workspace.path, "--endpoint", url, "--model", MODEL)
    assert "tokens" in done.err and ("refused" in done.out if done.code == 0 else "holds no JSON" in done.err)
    assert workspace.audit.lead == before.lead and workspace.audit.scorecard.equals(before.scorecard)
