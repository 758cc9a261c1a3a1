"""Log in to Postgres."""

from typing import TYPE_CHECKING, Any

from sluicegate.core.errors import MissingExtra, QueryError, Unreachable, UsageError
from sluicegate.engines.base.connector import Connector, with_login_retries
from sluicegate.engines.base.session import Session
from sluicegate.engines.postgres.engine import Postgres
from sluicegate.engines.postgres.session import PostgresSession

if TYPE_CHECKING:
    import psycopg


_PASSED_ON = (
    *("host", "port", "user", "password", "dbname", "connect_timeout", "keepalives_idle"),
    *("sslmode", "sslcert", "sslkey", "sslrootcert", "application_name"),
)


class PostgresConnector(Connector[Postgres]):
    def session(self) -> Session:
        engine, profile = self.engine, self.engine.profile
        session = PostgresSession(engine, self._connect(), profile.lock_wait, self.session)
        try:
            if profile.search_path:
                session.query(
                    f"select set_config('search_path', {engine.text(profile.search_path)}, false)"
                )
            if profile.role:
                session.query(f"set role {profile.role}")
        except QueryError as error:
            session.close()
            raise UsageError(error.message, engine.target.place) from None
        return session

    def _connect(self) -> "psycopg.Connection[Any]":
        try:
            import psycopg
        except ImportError:
            raise MissingExtra("Postgres", "postgres") from None
        profile = self.engine.profile
        options = {key: value for key in _PASSED_ON if (value := getattr(profile, key))}
        options["fallback_application_name"] = "sluice"  # By which it knows its own sessions.
        options |= {"autocommit": True, "prepare_threshold": None, "client_encoding": "utf8"}
        try:
            return with_login_retries(lambda: psycopg.connect(**options), profile.retries)
        except psycopg.Error as error:
            raise Unreachable(
                f"cannot connect to Postgres at {self.engine.address}: "
                f"{str(error).splitlines()[0]}. Check the server and these settings.",
                self.engine.target.place,
            ) from None


CONNECTOR = PostgresConnector
