"""Gives Postgres and Redis their passwords at the first start. Only these containers mount the volume."""

import secrets
from pathlib import Path

folder = Path("/secrets")
if not (folder / "broker-url").exists():  # written last
    postgres, redis = secrets.token_hex(24), secrets.token_hex(24)
    (folder / "postgres-password").write_text(postgres)
    (folder / "database-url").write_text(f"postgresql+psycopg2://sterling:{postgres}@postgres/sterling")
    (folder / "redis.conf").write_text(f'requirepass {redis}\nsave ""\n')  # its messages are only reminders
    (folder / "broker-url").write_text(f"redis://:{redis}@redis/0")
