import subprocess
import sys

FAILING = """
import asyncio, os, structlog
from fanfold_server.infra.telemetry.logs import configure_logs

async def fail():
    raise RuntimeError(os.environ["SECRET"]) from ValueError(os.environ["SECRET"])

async def main():
    try:
        await fail()
    except RuntimeError:
        structlog.get_logger().exception("ours")
    await asyncio.wait([asyncio.create_task(fail())])

configure_logs()
asyncio.run(main())
"""


def test_a_log_shows_where_an_error_came_from_and_not_its_text():
    command = [sys.executable, "-c", FAILING]

    log = subprocess.check_output(
        command, env={"SECRET": "hunter2"}, stderr=subprocess.STDOUT, text=True
    )

    ours, asyncios = log.splitlines()
    assert all("in fail" in line and "ValueError" in line for line in (ours, asyncios))
    assert "hunter2" not in log


def test_a_command_for_people_shows_only_errors_and_notices_as_plain_lines():
    script = FAILING.replace("configure_logs()", "configure_logs(for_people=True)")
    script += "structlog.get_logger().warning('routine')\n"
    script += "structlog.get_logger().info('slow', seconds=3, notice=True)"

    log = subprocess.check_output(
        [sys.executable, "-c", script],
        env={"SECRET": "hunter2"},
        stderr=subprocess.STDOUT,
        text=True,
    )

    assert log.startswith("fanfold: ours\n") and log.endswith("fanfold: slow (seconds=3)\n")
    assert "in fail" in log and not any(word in log for word in ("hunter2", "routine", "{"))
