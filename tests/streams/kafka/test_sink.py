import resource

from tests.support.broker import wait_until
from tests.support.entries import Life, stored_lines


def test_a_sink_that_cannot_write_says_so_and_loses_nothing(pipeline):
    life = Life()
    for _ in range(40):
        life.add("tool.finished", output="x" * 100_000)
    sink = pipeline.start("sink")
    wait_until((pipeline.data / "audit.duckdb").exists)
    resource.prlimit(sink.process.pid, resource.RLIMIT_FSIZE, (2**20, 2**20))  # stands in for a full disk
    pipeline.produce(*({"topic": pipeline.connection.audit, "partition": 0, "value": line} for line in life.lines))
    _, complaint = sink.finish(status=2).splitlines()
    assert complaint.startswith(f"checkrein: cannot use the store in {pipeline.data}: ")
    pipeline.run("sink", "--until-idle")
    assert stored_lines(pipeline.data) == life.lines
