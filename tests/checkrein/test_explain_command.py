import json

from tests.support.cli import checkrein
from tests.support.events import ran

HOSTILE = "\x1b]0;title\x07\x1b[2J\x9b1m\x7f[bold]\u202e"


def test_telemetry_stays_text_and_json_keeps_it_whole(tmp_path):
    failure = ran(f"./deploy.sh {HOSTILE}", f"error: locked {HOSTILE}", 1, agent_id=HOSTILE, project=HOSTILE)
    lines = (json.dumps({"run_id": f"odd{HOSTILE}", **failure}) + "\n") * 5
    assert "checkrein explain RUN --data" in checkrein("replay", "-", "--data", tmp_path, stdin=lines).stdout

    text = checkrein("explain", "odd", "--data", tmp_path)
    as_json = checkrein("explain", "odd", "--data", tmp_path, "--format", "json")

    assert r"| error: locked \x1b]0;title\x07\x1b[2J\x9b1m\x7f[bold]\u202e" in text.stdout
    assert "    [waste.same_failure]\n    halt = 6\n" in text.stdout
    assert not set(text.stdout + as_json.stdout) & set("\x1b\x07\x9b\x7f\u202e")
    assert json.loads(as_json.stdout)["decisions"][1]["evidence"][0]["text"] == failure["output"]


def test_an_empty_store_says_what_to_do(tmp_path):
    result = checkrein("explain", "abc", "--data", tmp_path)
    assert (result.returncode, result.stdout) == (2, "")
    assert "no run or decision has an id that starts with 'abc'" in result.stderr
