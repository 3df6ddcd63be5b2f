"""`checkrein worker`, as the command runs it."""

import sys

from benchmarks.worker.contender import given_job, mark_first_step
from checkrein.cli import main

if __name__ == "__main__":
    job = given_job()
    mark_first_step()
    sys.argv = ["checkrein", "worker", "--broker", job.broker, "--prefix", job.prefix]
    main()
