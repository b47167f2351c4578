"""Puts back what record.py saved of an installation of release 9af8ffe."""

import json
from pathlib import Path

DUMP = Path(__file__).with_name("dump.sql")
# The tokens and IDs that clients were given, and the bucket's objects in base64.
OUTSIDE_POSTGRES = Path(__file__).with_name("outside_postgres.json")
CDN_URL = "https://cdn.example"

_DROP_MEDIA_JOBS = """
DELETE FROM fanfold.jobs WHERE kind IN ('check', 'transcode', 'sweep');
UPDATE fanfold.uploads SET sweep_time = NULL
"""
# However old the dump is, its uploads must not have run out of time.
_RENEW_UPLOADS = """
UPDATE fanfold.uploads
SET due_time = now() + interval '1 day', sweep_time = now() + interval '1 day'
"""


def outside_postgres():
    return json.loads(OUTSIDE_POSTGRES.read_text())


async def store_as_released(sql, with_media_jobs=False):
    """Only a server that has a bucket runs media jobs, so they are left out by default."""
    await sql.execute(DUMP.read_text())
    await sql.execute(_RENEW_UPLOADS if with_media_jobs else _DROP_MEDIA_JOBS)
