"""Drives a copy of the binary as an author would, and talks to it with the official MCP client."""

import os
import shutil
import subprocess
import time
from contextlib import contextmanager
from pathlib import Path

from anyio.from_thread import start_blocking_portal
from mcp import Client, StdioServerParameters, stdio_client

CHECKOUT = Path(__file__).resolve().parents[2]
PATIENCE = 600


class Bench:
    """An empty directory, with nothing of toolbay's but the binary."""

    def __init__(self, home):
        self.home = home
        self.binary = shutil.copy(os.environ["TOOLBAY"], home / "toolbay")
        inherited = {name: value for name, value in os.environ.items() if not name.startswith("TOOLBAY")}
        self.env = inherited | {
            "XDG_CACHE_HOME": str(home / "cache"),
            "XDG_DATA_HOME": str(home / "data"),
            "DOCKER_CONFIG": str(home / "no-docker"),
        }

    def run(self, *arguments, succeeds=True, **env):
        command = [self.binary, *arguments]
        done = subprocess.run(
            command, cwd=self.home, env=self.env | env, capture_output=True, text=True, timeout=PATIENCE, check=False
        )
        assert (done.returncode == 0) == succeeds, f"{arguments} gave {done.returncode}:\n{done.stdout}{done.stderr}"
        return done

    def template(self, language):
        """The project that `new` makes, unedited."""
        project = self.home / f"words-{language}"
        if not project.exists():
            self.run("new", project.name, "--lang", language)
        return project

    def build(self, project):
        return Path(self.run("build", project).stdout.strip())

    def lend_compiler(self, language, project):
        """Spares `project` the long install that the template's own build has already tested."""
        template = self.template(language)
        self.build(template)
        (project / ".toolbay").mkdir()
        for name in ("venv", "node_modules", "package.json"):
            if (template / ".toolbay" / name).exists():
                (project / ".toolbay" / name).symlink_to(template / ".toolbay" / name)
        shutil.copy(template / ".toolbay/compiler.stamp", project / ".toolbay")

    @contextmanager
    def session(self, log, *arguments):
        server = StdioServerParameters(command=str(self.binary), args=list(map(str, arguments)), env=self.env)
        with log.open("w") as errlog, start_blocking_portal() as portal:
            client = Client(stdio_client(server, errlog), read_timeout_seconds=PATIENCE, cache=None)
            with portal.wrap_async_context_manager(client):
                yield Session(portal, client, log)


class Session:
    def __init__(self, portal, client, log):
        self.portal, self.client, self.log = portal, client, log

    def tools(self):
        return {tool.name: tool for tool in self.portal.call(self.client.list_tools).tools}

    def call(self, tool, on_progress=None, **arguments):
        return self.portal.call(lambda: self.client.call_tool(tool, arguments, progress_callback=on_progress))

    def wait_for_log(self, text):
        wait_until(lambda: text in self.log.read_text(), f"{text!r} in {self.log}", 60)


def wait_until(condition, what, seconds=PATIENCE):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.05)
    return found


def replace_in(path, old, new):
    text = path.read_text()
    assert old in text
    path.write_text(text.replace(old, new))
