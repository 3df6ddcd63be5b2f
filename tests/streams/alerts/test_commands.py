import pytest

from tests.support.alerts import stuck
from tests.support.broker import wait_until
from tests.support.cli import checkrein
from tests.support.gateway import serve  # noqa: F401


@pytest.fixture
def file(tmp_path):
    (tmp_path / "alerts.toml").write_text('[rules.stuck]\nwhen = "waste_halt"')
    return tmp_path / "alerts.toml"


def test_serve_alerts_and_the_report_shows_it(serve, file):  # noqa: F811
    gateway = serve("--alerts", file)
    gateway.decide(*stuck("a"))
    wait_until(lambda: "Checkrein firing: stuck" in gateway.output)
    report = checkrein("report", "alerts", "--format", "csv", "--data", gateway.data)
    assert ",stuck,waste_halt,warning,firing," in report.stdout
