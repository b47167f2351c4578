"""The Go modules: their own tests, which start real servers, and their lint."""

import pytest

from tests.gateways.toolchain import CLIENT, GATEWAY, go_environment, run

pytestmark = [pytest.mark.extended, pytest.mark.timeout(600)]
each_module = pytest.mark.parametrize("module", [CLIENT, GATEWAY], ids=["client", "gateway"])


@pytest.mark.parametrize(
    ("module", "package"),
    [(CLIENT, "."), (CLIENT, "./fanfoldtest"), (GATEWAY, ".")],
    ids=["client", "fanfoldtest", "gateway"],
)
def test_the_package_passes_its_tests_under_the_race_detector(module, package, site):
    env = go_environment(**{f"test_{name}": url for name, url in site.urls.items()})

    printed = run(
        "go", "test", "-count=1", "-timeout=150s", "-vet=off", package, cwd=module, env=env
    )

    assert printed.startswith("ok") and "no tests to run" not in printed


@each_module
def test_the_module_passes_gofmt_and_vet(module):
    assert run("gofmt", "-l", ".", cwd=module) == ""
    run("go", "vet", "./...", cwd=module)
