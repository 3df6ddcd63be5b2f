"""A case that the campaign found, and meets too seldom: the group's leader knows of no partitions."""

import signal

import pytest
from aiokafka.cluster import ClusterMetadata
from faust.assignor.partition_assignor import PartitionAssignor

from streams.kafka import progress
from tests.campaign.processes import Process
from tests.support.broker import wait_until

pytestmark = pytest.mark.broker


def blind_at_first():
    partitions, assign = ClusterMetadata.partitions_for_topic, PartitionAssignor.assign

    def assign_blindly(*arguments):
        """The coordinator looks once more after assigning, to know later what has changed."""

        def last_blind_look(*_):
            ClusterMetadata.partitions_for_topic = partitions

        ClusterMetadata.partitions_for_topic = lambda *_: None
        PartitionAssignor.assign = assign
        assignment = assign(*arguments)
        ClusterMetadata.partitions_for_topic = last_blind_look
        return assignment

    PartitionAssignor.assign = assign_blindly


def blind_for_good():
    PartitionAssignor._get_copartitioned_groups = lambda *_: {}
    progress.STALL_SECONDS = 6


@pytest.mark.parametrize(
    ("blindness", "status", "words"), [(blind_at_first, 0, "Decided 1 event"), (blind_for_good, 2, "1 wait")]
)
def test_a_worker_does_not_stand_by_while_nobody_decides(pipeline, blindness, status, words):
    pipeline.produce({"value": b'{"type": "run.started", "run_id": "a"}', "key": b"a"})
    kafka = ["--broker", pipeline.connection.broker, "--prefix", pipeline.connection.prefix]
    worker = Process(["worker", "--until-idle", *kafka], pipeline.folder / "worker.log", blindness)
    try:
        wait_until(lambda: worker.status() is not None)
    finally:
        worker.signal(signal.SIGKILL)

    assert worker.status() == status
    assert "none, standing by" in worker.log.read_text()
    assert words in worker.last_words()
