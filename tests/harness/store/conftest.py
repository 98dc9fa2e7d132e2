import glob
import os
import secrets
import shutil
import subprocess
import tempfile

import pytest
from sqlalchemy import create_engine, text

from sandbox.access import sandbox_user


@pytest.fixture(scope="session")
def postgresql():
    """Makes databases on a server of our own, which listens only on a socket in its folder."""
    programs = os.pathsep.join([os.environ["PATH"], *glob.glob("/usr/lib/postgresql/*/bin")])  # noqa: PTH207
    if not (control := shutil.which("pg_ctl", path=programs)):
        pytest.skip("PostgreSQL is not installed.")
    user, _ = sandbox_user()  # It refuses to run as root.
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        os.chown(folder, user, -1)

        def ask(*words):
            subprocess.run([control, "-s", "-D", "data", *words], user=user, cwd=folder, check=True)

        def new_database():
            name = f"test_{secrets.token_hex(4)}"
            engine = create_engine(f"postgresql+psycopg://tester@/postgres?host={folder}", isolation_level="AUTOCOMMIT")
            with engine.connect() as connection:
                connection.execute(text(f"CREATE DATABASE {name}"))
            engine.dispose()
            return f"postgresql://tester@/{name}?host={folder}"

        ask("init", "-o", "--no-sync --auth=trust --username=tester --encoding=UTF8 --no-locale")
        ask("start", "-l", "log", "-o", f"-F -k {folder} -c listen_addresses=")
        yield new_database
        ask("stop", "-m", "immediate")


@pytest.fixture(params=["sqlite", "postgresql"])
def location(request, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path / "results.db" if request.param == "sqlite" else request.getfixturevalue("postgresql")()
