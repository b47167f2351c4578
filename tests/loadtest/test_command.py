import subprocess
import sys

COMMAND = """
import structlog
from fanfold_loadtest.command import run_command

def main(server: str = "redis") -> None:
    structlog.get_logger().info("embedded server is ready", server=server)
    structlog.get_logger().error("restarting a child process", server=server)

run_command(main, "example")
"""


def test_a_command_shows_errors_as_plain_lines_and_no_other_log_lines():
    command = [sys.executable, "-c", COMMAND, "--server", "postgres"]

    shown = subprocess.check_output(command, stderr=subprocess.STDOUT, text=True)

    assert shown == "fanfold: restarting a child process (server='postgres')\n"
