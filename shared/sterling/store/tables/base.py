"""What every table shares. Times are seconds since the epoch unless a column says otherwise."""

import time

import sqlalchemy as sa

metadata = sa.MetaData(
    naming_convention={
        "pk": "pk_%(table_name)s",
        "ix": "ix_%(table_name)s_%(column_0_N_name)s",
        "uq": "uq_%(table_name)s_%(column_0_N_name)s",
        "fk": "fk_%(table_name)s_%(column_0_name)s",
    }
)

# SQLite's INTEGER has 64 bits, and only under that name does a primary key become the row id.
Int64 = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
Json = sa.JSON(none_as_null=True)


def id_column() -> sa.Column[int]:
    return sa.Column("id", sa.Integer, primary_key=True)


def created_column() -> sa.Column[float]:
    return sa.Column("created_at", sa.Double[float](), nullable=False, default=time.time)


def owner_column(name: str, table: str, *, primary_key: bool = False) -> sa.Column[int]:
    """A reference to the row that this one is deleted with."""
    target = sa.ForeignKey(f"{table}.id", ondelete="CASCADE")
    return sa.Column(name, sa.Integer, target, nullable=False, primary_key=primary_key)
