"""The agent's side of the endpoint."""

import json
import os
import socket
import time
from http import HTTPStatus
from http.client import HTTPConnection, HTTPException
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from harness.endpoint import ENDPOINT_VARIABLE
from harness.store.states import PENDING
from schemes.errors import BadInput, Fault

if TYPE_CHECKING:
    from schemes.spec import SchemeSpec


class Client:
    """Asks the campaign, from inside an agent's sandbox."""

    def __init__(self, path: Path) -> None:
        self.path = path

    @classmethod
    def from_environment(cls) -> Self | None:
        """The client for this sandbox's campaign, or None outside a sandbox."""
        path = os.environ.get(ENDPOINT_VARIABLE)
        return cls(Path(path)) if path else None

    def ask(self, route: str, body: bytes | None = None) -> Any:
        """Get a route, or post `body` to it, and return the answer's JSON."""
        return json.loads(self._fetch(route, body))

    def scheme(self, submission_id: int) -> SchemeSpec:
        """Fetch an earlier submission's scheme."""
        from harness.endpoint.archive import unpack

        return unpack(self._fetch(f"/schemes/{submission_id}")).spec

    def verdict(self, submission_id: int) -> dict[str, Any]:
        """Wait until the submission is graded."""
        pause = 0.02
        while (entry := self.ask(f"/submissions/{submission_id}"))["status"] in PENDING:
            time.sleep(pause)
            pause = min(1.5 * pause, 1.0)
        return entry

    def _fetch(self, route: str, body: bytes | None = None) -> bytes:
        connection = HTTPConnection("endpoint")
        connection.sock = socket.socket(socket.AF_UNIX)
        try:
            connection.sock.connect(str(self.path))
            connection.request("GET" if body is None else "POST", route, body)
            response = connection.getresponse()
            answer = response.read()
        except (OSError, HTTPException) as error:
            raise Fault(f"The campaign does not answer at {self.path}: {error}") from None
        finally:
            connection.close()
        if response.status == HTTPStatus.OK:
            return answer
        kind = BadInput if response.status < HTTPStatus.INTERNAL_SERVER_ERROR else Fault
        raise kind(json.loads(answer)["error"]["message"])
