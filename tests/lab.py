"""A real JupyterLab in a real Chromium, for the browser tests and the workbench benchmark."""

import json
import os
import shutil
import socket
import subprocess
import sys
import time
import urllib.request
import uuid
from contextlib import contextmanager

import nbformat

CHROMIUM = os.environ.get("AUDITKIT_CHROMIUM") or shutil.which("chromium") or shutil.which("chromium-browser")
FLAGS = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]
KERNEL_IDLE = "window.jupyterapp?.shell.currentWidget?.sessionContext?.session?.kernel?.status === 'idle'"


def free_port():
    with socket.socket() as listener:
        listener.bind(("127.0.0.1", 0))
        return listener.getsockname()[1]


class Lab:
    def __init__(self, root, url, browser):
        self.root, self.url, self.browser = root, url, browser
        self.requests, self.errors = [], []

    def open(self, *cells, name=None, size=(1280, 1100)):
        """A page on a new notebook of these cells, or on the named one, with every cell run."""
        if name is None:
            name = f"notebooks/{uuid.uuid4().hex[:8]}.ipynb"
            kernel = {"kernelspec": {"name": "python3", "display_name": "Python 3"}}
            notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(c) for c in cells], metadata=kernel)
            (self.root / "notebooks").mkdir(exist_ok=True)
            nbformat.write(notebook, self.root / name)
        page = self.visit(name, size)
        self.run_all(page)
        return page

    def visit(self, name, size=(1280, 1100)):
        page = self.browser.new_page(viewport={"width": size[0], "height": size[1]})
        page.set_default_timeout(60_000)
        page.on("request", lambda request: self.requests.append(request.url))
        page.on("pageerror", lambda error: self.errors.append(str(error)))
        page.goto(f"{self.url}/lab/workspaces/{uuid.uuid4().hex}/tree/{name}?reset&token=test")
        return page

    def command(self, page, name, arguments=None):
        page.evaluate("async ([n, a]) => { await window.jupyterapp.commands.execute(n, a) }", [name, arguments or {}])

    def run_all(self, page):
        page.wait_for_function(KERNEL_IDLE)
        self.command(page, "notebook:run-all-cells")


@contextmanager
def running_lab(root, browser=None, through=()):
    """`through` is a program that starts the server, as Binder's `start` does."""
    from playwright.sync_api import sync_playwright

    port, settings = free_port(), root / ".jupyter/settings"
    for plugin, values in {
        "apputils-extension/notification": {"fetchNews": "false"},
        "notebook-extension/tracker": {"windowingMode": "none"},
    }.items():
        path = settings / f"@jupyterlab/{plugin}.jupyterlab-settings"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(values))
    options = [
        "--no-browser", "--allow-root", "--ip=127.0.0.1", f"--port={port}", "--IdentityProvider.token=test",
        "--LabApp.expose_app_in_browser=True", "--LabApp.extension_manager=readonly",
        "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
        f"--LabApp.user_settings_dir={settings}", f"--LabApp.workspaces_dir={root / '.jupyter/workspaces'}",
    ]  # fmt: skip
    with (root / ".jupyter/log").open("w") as log:
        server = subprocess.Popen(
            [*through, sys.executable, "-m", "auditkit", "lab", root, "--", *options], stdout=log, stderr=log
        )
    url = f"http://127.0.0.1:{port}"
    try:
        for _ in range(600):
            try:
                urllib.request.urlopen(f"{url}/api", timeout=1).close()
                break
            except OSError:
                time.sleep(0.1)
        if browser:
            yield Lab(root, url, browser)
            return
        with sync_playwright() as playwright:
            yield Lab(root, url, playwright.chromium.launch(executable_path=CHROMIUM, args=FLAGS))
    finally:
        server.terminate()
        server.wait(30)
