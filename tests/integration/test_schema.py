"""Migrations: they match the tables, run once, and refuse what they do not know."""

import subprocess
import sys

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from sterling.core.errors import Conflict
from sterling.store import campaigns
from sterling.store.db import Database, upgrade
from sterling.store.tables import metadata


def test_migrations_build_exactly_the_declared_tables(db):
    with db.read() as conn:
        assert compare_metadata(MigrationContext.configure(conn), metadata) == []


def test_services_that_start_together_migrate_once(database_url):
    script = "import sys, alembic.command, sterling.store.db as d; print(flush=True); d.Database(input()).migrate()"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    services = [subprocess.Popen([sys.executable, "-c", script], **pipes) for _ in range(4)]
    for service in services:
        service.stdout.readline()
    for service in services:  # all are past their imports, and go at the same moment
        print(database_url, file=service.stdin, flush=True)
    assert [service.wait() for service in services] == [0] * 4
    with Database(database_url).read() as conn:
        assert conn.exec_driver_sql("SELECT count(*) FROM alembic_version").scalar() == 1


def test_a_campaign_of_the_first_release_keeps_the_cleaning_that_its_models_learnt_with(database_url):
    db = Database(database_url)
    with db.write() as conn:
        upgrade(conn, "0001")
        conn.execute(metadata.tables["pools"].insert().values(name="pool"))
        for cleaning in ("default", "paper"):
            stored = {"labels": [], "options": {"cleaning": cleaning, "seed": 7}, "progress": {}}
            conn.execute(metadata.tables["campaigns"].insert().values(name=cleaning, pool_id=1, budget=9, **stored))
    db.migrate()
    with db.read() as conn:
        found = [(campaign.options.cleaning, campaign.options.seed) for campaign in campaigns.every(conn)]
    assert found == [("keep-names", 7), ("paper", 7)]


def test_data_from_a_newer_version_is_refused(db):
    with db.write() as conn:
        conn.exec_driver_sql("UPDATE alembic_version SET version_num = '9999'")
    with pytest.raises(Conflict, match="newer Sterling"):
        db.migrate()
