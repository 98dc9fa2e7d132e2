"""One agent with a real sandbox, ledger, transcript and endpoint, and no grader."""

from contextlib import contextmanager
from dataclasses import replace

from harness.agents import make_agent
from harness.agents.base import SOCKET, WORKSPACE, AgentContext, Facts
from harness.budget.caps import set_caps
from harness.cancellation import Cancellation
from harness.config.campaign import AgentSettings
from harness.endpoint.server import Endpoint
from harness.grading import Profile
from harness.store.transcripts import Transcript
from sandbox import Mount
from tests.harness.scripted import METRICS

FACTS = Facts("main", 1, 4, "", None, False, 0, ["numpy"], [], Profile(), list(METRICS.values()))


def example_scheme(briefing):
    return briefing.partition("```python\n")[2].partition("```")[0]


class Rig:
    def __init__(self, backend, account, folder):
        self.backend, self.account, self.facts = backend, account, FACTS
        self.workspace, self.socket = folder / "workspace", folder / "e" / "socket"
        self.workspace.mkdir()
        self.socket.parent.mkdir()
        self.transcript = Transcript(account.store, account.agent_id)
        self.sandbox, self.directions = None, list

    def run(self, settings):
        """A second run is a resume: it shares only the store and the workspace."""
        settings = AgentSettings(**settings)
        with self.context(settings) as context:
            return make_agent(settings).run(context)

    @contextmanager
    def context(self, settings=None):
        self.account = replace(self.account, cancellation=Cancellation())
        self.socket.unlink(missing_ok=True)
        with Endpoint(self.socket) as endpoint:
            parts = (self._open_sandbox, endpoint, self.account, self.transcript, self.account.cancellation)
            yield AgentContext(settings, self.facts, self.workspace, *parts, trials=None, directions=self.directions)

    def set_caps(self, **caps):
        with self.account.store.write() as session:
            set_caps(session, self.account.campaign_id, None, caps, "test")

    def texts(self, kind):
        return [event.text for event in self.transcript.read() if event.kind == kind]

    @contextmanager
    def _open_sandbox(self, env=None, mounts=None):
        own = [Mount(self.workspace, WORKSPACE, writable=True), Mount(self.socket.parent, SOCKET.rpartition("/")[0])]
        extra = [Mount(path, inside) for inside, path in (mounts or {}).items()]
        with (
            self.backend.start(label="llm-tests", mounts=own + extra, env=env, workdir=WORKSPACE) as self.sandbox,
            self.account.cancellation.calling(self.sandbox.close),
        ):
            yield self.sandbox
