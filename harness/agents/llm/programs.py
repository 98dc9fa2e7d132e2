"""The makers' own agents. Each is a native Linux program, so the sandbox needs no Node."""

import platform
import shutil
from dataclasses import dataclass
from pathlib import Path

from schemes.errors import BadInput

ELF = b"\x7fELF"


@dataclass(frozen=True)
class Program:
    command: str
    package: str  # On npm. Its binary is in a second package, named after the platform.
    binary: str  # A pattern for its place in that package.
    script: str  # The template that starts it.

    def find(self) -> Path:
        """The binary behind the command on the PATH."""
        found = shutil.which(self.command)
        launcher = Path(found).resolve() if found else None
        if launcher:
            processor = "arm64" if platform.machine() in ("arm64", "aarch64") else "x64"
            pattern = f"node_modules/{self.package}-linux-{processor}/{self.binary}"
            for path in (launcher, *(path for folder in launcher.parents for path in folder.glob(pattern))):
                with path.open("rb") as file:
                    if file.read(len(ELF)) == ELF:
                        return path
        raise BadInput(
            f"No Linux build of `{self.command}` was found. Run `npm install --global "
            f"{self.package}`, and put `{self.command}` on the PATH."
        )

    def mounts(self, inside: str) -> dict[str, Path]:
        """Codex keeps its helpers around its binary. Any other folder could hold the user's files."""
        binary = self.find()
        if "/" in self.binary and binary.match(self.binary):
            return {inside: binary.parents[1]}
        return {f"{inside}/bin/{self.command}": binary}


PROGRAMS = {
    "claude-code": Program("claude", "@anthropic-ai/claude-code", "claude", "claude-code.sh"),
    "codex": Program("codex", "@openai/codex", "vendor/*/bin/codex", "codex.sh"),
}
