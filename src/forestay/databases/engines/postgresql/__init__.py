"""PostgreSQL under Patroni, which alone decides who is primary."""

from forestay.databases.engines.postgresql.engine import PostgreSQL

__all__ = ["PostgreSQL"]
