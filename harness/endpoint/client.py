"""The agent's side of the endpoint."""

import json
import os
import socket
from http import HTTPStatus
from http.client import HTTPConnection, HTTPException
from pathlib import Path
from typing import Any, Self

from schemes.errors import BadInput, Fault

ENDPOINT_VARIABLE = "AUTOMARK_ENDPOINT"  # The socket's path; set only inside an agent's sandbox.


class Client:
    def __init__(self, path: Path) -> None:
        self.path = path

    @classmethod
    def from_environment(cls) -> Self | None:
        path = os.environ.get(ENDPOINT_VARIABLE)
        return cls(Path(path)) if path else None

    def ask(self, route: str, body: bytes | None = None) -> Any:
        connection = HTTPConnection("endpoint")
        connection.sock = socket.socket(socket.AF_UNIX)
        try:
            connection.sock.connect(str(self.path))
            connection.request("GET" if body is None else "POST", route, body)
            response = connection.getresponse()
            answer = json.load(response)
        except (OSError, HTTPException) as error:
            raise Fault(f"The campaign does not answer at {self.path}: {error}") from None
        finally:
            connection.close()
        if response.status == HTTPStatus.OK:
            return answer
        raise (BadInput if response.status < HTTPStatus.INTERNAL_SERVER_ERROR else Fault)(answer["error"]["message"])
