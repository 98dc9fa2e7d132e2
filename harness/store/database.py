"""Opens `results.db`, or a PostgreSQL database, and hands out transactions."""

import os
import sqlite3
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Self

from sqlalchemy import URL, Connection, Engine, NullPool, create_engine, event, inspect, make_url, text
from sqlalchemy.exc import ArgumentError, DatabaseError, IntegrityError, OperationalError
from sqlalchemy.orm import Session

from schemes.errors import BadInput, Fault

MIGRATIONS = Path(__file__).parent / "migrations"
# Each migration's file name starts with its revision, so the usual case needs no import of Alembic.
REVISIONS = sorted(path.name.partition("_")[0] for path in (MIGRATIONS / "versions").glob("[0-9]*.py"))
BUSY_SECONDS = 60
_WRITERS_LOCK = 0x4155544F  # Any number: it names PostgreSQL's advisory lock.


class Store:
    """An open results database. Threads may share it, and objects stay readable after their transaction."""

    def __init__(self, location: str | Path, create: bool = False) -> None:
        """`location` is a file or a URL. Without `create`, it must already hold results."""
        url = _url(str(location))
        self.file = Path(url.database or "").resolve() if url.get_backend_name() == "sqlite" else None
        self.name = str(url.database) if self.file else url.render_as_string(hide_password=True).partition("?")[0]
        # Secrets, locks and workspaces.
        self.folder = (self.file.parent if self.file else Path.cwd()) / ".automark"
        if self.file and not self.file.is_file():
            if self.file.exists() or not self.file.parent.is_dir():
                raise BadInput(f"{self.name} cannot be a database: give a file in a folder that exists.")
            if not create:
                raise BadInput(f"There is no database at {self.name}. Make one with `automark run`, or give --db.")
        self._engine = _sqlite_engine(self.file, max_overflow=-1) if self.file else _postgresql_engine(url)
        self._writing = threading.Lock()
        try:
            self._bring_up_to_date(create)
        except BaseException:
            self.close()
            raise

    @contextmanager
    def read(self) -> Iterator[Session]:
        """A transaction for reading: one consistent view, which blocks no writer."""
        engine = self._engine if self.file else self._engine.execution_options(isolation_level="REPEATABLE READ")
        with self._explaining_errors(), Session(engine) as session:
            yield session

    @contextmanager
    def write(self) -> Iterator[Session]:
        """A transaction that is on disk when the block ends. Writers take turns, so what one has read stays true."""
        if self.file and not _is_writable(self.file):
            raise BadInput(f"{self.name} or its folder is read-only. Make both writable, or work on a copy.")
        engine = self._engine.execution_options(writing=True)
        with (
            self._writing,
            self._explaining_errors(),
            Session(engine, expire_on_commit=False) as session,
            session.begin(),
        ):
            if not self.file:  # As SQLite does: other processes and machines wait their turn too.
                session.execute(text(f"SET LOCAL lock_timeout = '{BUSY_SECONDS}s'"))
                session.execute(text(f"SELECT pg_advisory_xact_lock({_WRITERS_LOCK})"))
            yield session

    def follow_the_name(self) -> None:
        """Open the file anew for each transaction. A kept connection would go on reading one that was replaced."""
        if self.file:
            self.close()
            self._engine = _sqlite_engine(self.file, poolclass=NullPool)

    def close(self) -> None:
        self._engine.dispose()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _bring_up_to_date(self, create: bool) -> None:
        with self.read() as session:
            self._refuse_a_torn_page(session)
            tables = inspect(session.connection()).get_table_names()
            revision = (
                session.scalar(text("SELECT version_num FROM alembic_version"))
                if "campaigns" in tables and "alembic_version" in tables
                else None
            )
        if revision == REVISIONS[-1]:
            return
        if tables and revision is None:
            raise BadInput(f"{self.name} holds another program's tables. Give another --db.")
        if not tables and not create:
            raise BadInput(f"{self.name} is empty. Start a campaign with `automark run`.")
        if tables and revision not in REVISIONS:
            raise BadInput(f"{self.name} has a newer format ({revision!r}) than this version reads. Upgrade automark.")
        self._migrate()

    def _refuse_a_torn_page(self, session: Session) -> None:
        """SQLite misses a cut within the last page, and reads zeros. After a full disk, its log has that page whole."""
        if self.file and self.file.is_file():
            page_bytes, log = session.scalar(text("PRAGMA page_size")), Path(f"{self.file}-wal")
            if self.file.stat().st_size % page_bytes and not (log.exists() and log.stat().st_size):
                raise self._damaged("its end is missing")

    def _damaged(self, sign: str) -> BadInput:
        return BadInput(
            f"{self.name} is damaged or is not a results database ({sign}). "
            "Restore it from a copy, or give another --db."
        )

    def _migrate(self) -> None:
        from alembic import command, config

        settings = config.Config()
        settings.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
        with self.write() as session:
            settings.attributes["connection"] = session.connection()
            command.upgrade(settings, "head")

    @contextmanager
    def _explaining_errors(self) -> Iterator[None]:
        try:
            yield
        except IntegrityError:
            raise
        except OperationalError as error:
            raise Fault(f"Cannot use the database {self.name}: {str(error.orig).strip()}") from None
        except DatabaseError as error:
            raise self._damaged(str(error.orig).strip()) from None


def _url(location: str) -> URL:
    if "://" not in location:
        return URL.create("sqlite", database=str(Path(location).expanduser()))
    try:
        url = make_url(location)
    except ArgumentError, ValueError:
        raise BadInput("--db is neither a file nor a URL such as postgresql://user@host/name.") from None
    if url.drivername in ("postgres", "postgresql"):
        return url.set(drivername="postgresql+psycopg")
    if url.get_backend_name() not in ("sqlite", "postgresql"):
        raise BadInput(f"Results are kept in SQLite or PostgreSQL, not in {url.get_backend_name()}.")
    return url


def _postgresql_engine(url: URL) -> Engine:
    try:
        return create_engine(url, pool_pre_ping=True, max_overflow=-1, hide_parameters=True)
    except ImportError:
        raise BadInput("PostgreSQL needs its driver: pip install 'automark-harness[postgres]'.") from None


def _is_writable(file: Path) -> bool:
    return not file.exists() or all(os.access(path, os.W_OK) for path in (file, file.parent))


def _sqlite_engine(file: Path, **pooling: Any) -> Engine:
    # The driver would begin transactions late and leave schema changes outside them, so we begin them ourselves.
    arguments = {"timeout": BUSY_SECONDS, "isolation_level": None}
    engine = create_engine(
        URL.create("sqlite", database=str(file)), connect_args=arguments, hide_parameters=True, **pooling
    )

    @event.listens_for(engine, "do_connect")
    def spare_an_archive(_: object, __: object, ___: object, options: dict[str, Any]) -> sqlite3.Connection | None:
        """Even a reader makes files beside the database, which it could not make there, or could not remove."""
        if _is_writable(file):
            return None
        has_log = Path(f"{file}-wal").exists()  # Then a writer is or was at work, and its files are there already.
        return sqlite3.connect(f"{file.as_uri()}?mode=ro&immutable={not has_log:d}", uri=True, **options)

    @event.listens_for(engine, "connect")
    def enforce_references(connection: Any, _: object) -> None:
        connection.execute("PRAGMA foreign_keys=ON")

    @event.listens_for(engine, "begin")
    def begin(connection: Connection) -> None:
        if connection.get_execution_options().get("writing"):
            connection.exec_driver_sql("PRAGMA journal_mode=WAL")  # Not on connecting: a reader changes nothing.
            connection.exec_driver_sql("BEGIN IMMEDIATE")
        else:
            connection.exec_driver_sql("BEGIN")

    return engine
