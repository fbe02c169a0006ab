"""Opens a store and brings it to the current format. All that differs between the databases is here."""

import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from itertools import chain
from pathlib import Path
from typing import Any, Self

import sqlalchemy as sa
from sqlalchemy.dialects import postgresql, sqlite

from betimes.agent.store import schema
from betimes.plugins.errors import BetimesError, InputError

# Keys of PostgreSQL's advisory locks.
_ALONE, _OCCUPIED = 0xBE71_0001, 0xBE71_0002
# A server that has vanished must give an error within seconds, or the service would hang with it.
_POSTGRES = {"connect_timeout": 5, "tcp_user_timeout": 10_000, "keepalives_idle": 5, "keepalives_interval": 2}
_ROWS = 128  # in one statement to SQLite, which keeps a prepared statement for each number of rows
_SQLITE = {"cached_statements": 4 * _ROWS}


class StoreError(BetimesError):
    """The store cannot be read or written just now."""


class StoreTaken(StoreError):
    """Another process writes to the store."""


def parse_location(location: str | Path) -> sa.URL:
    if "://" not in str(location):
        return sa.URL.create("sqlite", database=str(Path(location).expanduser()))
    try:
        url = sa.make_url(str(location))
    except (sa.exc.ArgumentError, ValueError):
        raise InputError("The store is neither a path nor a well-formed URL.") from None
    if url.get_backend_name() in ("postgres", "postgresql"):
        return url.set(drivername="postgresql+psycopg")
    if url.drivername != "sqlite" or url.database in (None, "", ":memory:"):
        raise InputError("The store must be a path, sqlite:///PATH or postgresql://USER@HOST/DATABASE.")
    return url


def _prepare_sqlite(connection: sqlite3.Connection, _: object) -> None:
    for pragma in ("journal_mode=WAL", "synchronous=FULL", "secure_delete=ON", "journal_size_limit=67108864"):
        connection.execute(f"PRAGMA {pragma}")
    connection.execute("PRAGMA cache_size=-16000")  # kilobytes, so that a full round's pages fit


class Database:
    """A store at a path or URL. Opening one takes no lease, so it is safe while the store is served."""

    def __init__(self, location: str | Path, *, create: bool = True) -> None:
        url = parse_location(location)
        self.path = Path(str(url.database)).resolve() if url.drivername == "sqlite" else None
        self.name = str(self.path or url.set(drivername="postgresql", query={}))
        self._upserts: dict[sa.Table, str] = {}
        if self.path and not create and not self.path.is_file():
            raise InputError(f"There is no store at {self.name}.")
        with self.explaining():
            self.engine = self._connect(url)
        try:
            self._migrate(create)
        except BaseException:
            self.close()
            raise

    def _connect(self, url: sa.URL) -> sa.Engine:
        if self.path:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            if not self.path.exists():
                self.path.touch(mode=0o600)
            engine = sa.create_engine(
                url.set(database=str(self.path)), hide_parameters=True, connect_args=_SQLITE
            )
            sa.event.listen(engine, "connect", _prepare_sqlite)
            return engine
        url = url.update_query_dict({key: str(url.query.get(key, value)) for key, value in _POSTGRES.items()})
        try:
            return sa.create_engine(url, hide_parameters=True, pool_pre_ping=True, paramstyle="format")
        except ImportError:
            raise InputError("PostgreSQL needs its driver: pip install 'betimes[postgres]'.") from None

    def _migrate(self, create: bool) -> None:
        with self.reading() as connection:
            known = sa.inspect(connection).has_table("alembic_version")
            found = connection.scalar(sa.text("SELECT version_num FROM alembic_version")) if known else None
        if found == schema.FORMAT:
            return
        if found is None and not create:
            raise InputError(f"{self.name} is not a Betimes store.")
        # Alembic takes longer to import than the rest of the store, and few starts need it.
        from alembic import command, config, util

        settings = config.Config()
        settings.set_main_option("script_location", f"{__package__}:migrations")
        with self.alone() as settings.attributes["connection"]:
            try:
                command.upgrade(settings, "head")
            except util.CommandError:
                raise InputError(
                    f"{self.name} has format {found}, and this release reads formats up to {schema.FORMAT}. "
                    "Upgrade Betimes, or name another store."
                ) from None

    @contextmanager
    def explaining(self) -> Iterator[None]:
        """Turn a failure of the database into a sentence that quotes no stored value and no password."""
        try:
            yield
        except (sa.exc.DBAPIError, sa.exc.TimeoutError, OSError) as error:
            cause = str(getattr(error, "orig", error)).partition("\n")[0].rstrip(".")
            raise StoreError(f"The store {self.name} failed: {cause}.") from None

    @contextmanager
    def transaction(self) -> Iterator[sa.Connection]:
        with self.explaining(), self.engine.begin() as connection:
            yield connection

    @contextmanager
    def reading(self) -> Iterator[sa.Connection]:
        """A transaction that sees the store at one moment, and holds up no writer."""
        with self.transaction() as connection:
            connection.exec_driver_sql(
                "BEGIN" if self.path else "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ"
            )
            yield connection

    @contextmanager
    def alone(self) -> Iterator[sa.Connection]:
        """A transaction that runs beside no other of its kind."""
        with self.transaction() as connection:
            connection.exec_driver_sql(
                "BEGIN IMMEDIATE" if self.path else f"SELECT pg_advisory_xact_lock({_ALONE})"
            )
            yield connection

    def occupy(self, *, shared: bool = False) -> ExitStack:
        """Be the only server of this store until the result is closed or the process dies.

        The processes of a cluster, which is always on PostgreSQL, hold that right `shared`.
        """
        with self.explaining(), ExitStack() as held:
            if self.path:
                lock = held.enter_context(
                    closing(sqlite3.connect(f"{self.path}-lock", timeout=0, check_same_thread=False))
                )
                try:
                    lock.executescript("PRAGMA journal_mode=OFF; BEGIN EXCLUSIVE")
                    return held.pop_all()
                except sqlite3.OperationalError:
                    pass
            else:
                connection = self.engine.connect()
                held.callback(connection.invalidate)
                take = sa.func.pg_try_advisory_lock_shared if shared else sa.func.pg_try_advisory_lock
                if connection.scalar(sa.select(take(_OCCUPIED))):
                    connection.commit()
                    return held.pop_all()
        raise StoreTaken(f"Another process is using the store {self.name}. Stop it, or name another store.")

    def upsert(self, connection: sa.Connection, table: sa.Table, rows: Sequence[tuple[Any, ...]]) -> None:
        """Insert or replace rows that have all of the table's columns, in order."""
        if not rows:
            return
        if table not in self._upserts:
            insert = (sqlite.insert if self.path else postgresql.insert)(table)
            changes = {c.name: insert.excluded[c.name] for c in table.c if not c.primary_key}
            upsert = insert.on_conflict_do_update(index_elements=table.primary_key, set_=changes)
            self._upserts[table] = str(upsert.compile(self.engine))
        # Handing the driver tuples costs a third of what SQLAlchemy's named parameters do.
        statement = self._upserts[table]
        if not self.path:
            connection.exec_driver_sql(statement, list(rows))
            return
        # sqlite3 gives up the interpreter's lock for each statement, and must wait to get it back.
        one = f"({', '.join('?' * len(table.c))})"
        for start in range(0, len(rows), _ROWS):
            some = rows[start : start + _ROWS]
            connection.exec_driver_sql(
                statement.replace(one, ",".join([one] * len(some))), tuple(chain(*some))
            )

    def scrub(self) -> None:
        """Get deleted rows out of SQLite's write-ahead log. PostgreSQL does the like when it vacuums."""
        if self.path:
            with self.transaction() as connection:
                # A long read, such as a backup, defeats it. That must not hold up the writer.
                for pragma in ("busy_timeout=100", "wal_checkpoint(TRUNCATE)", "busy_timeout=5000"):
                    connection.exec_driver_sql(f"PRAGMA {pragma}")

    def recount(self, connection: sa.Connection, column: sa.Column[int]) -> None:
        """Make a serial column go on after rows that were inserted with their values."""
        if not self.path:
            sequence = sa.func.pg_get_serial_sequence(column.table.name, column.name)
            connection.execute(sa.select(sa.func.setval(sequence, sa.func.max(column))))

    def close(self) -> None:
        self.engine.dispose()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
