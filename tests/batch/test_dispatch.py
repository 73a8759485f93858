"""The cap and the count of results, against a pool that loses work and a client that dies, at random."""

import random
from contextlib import suppress

import pytest

from truegreen.integrations.batch.dispatch import MAX_TRIES, Dispatcher
from truegreen.integrations.batch.results import open_results
from truegreen.integrations.batch.tasks import Task
from truegreen.integrations.batch.work import Fate, Outcome


class Died(BaseException):
    pass


class RoughPool:
    """Spends as soon as it is given an order. Keeps orders between clients, as a cluster does."""

    shares_disk = True

    def __init__(self, seed, loss, death):
        self.random, self.loss, self.death = random.Random(seed), loss, death
        self.spent, self.started = 0, 0
        self.kept, self.watched = {}, []

    def capacity(self):
        return 4

    def submit(self, order):
        self._may_die()
        cost = self.random.choice([0.25, 0.5, 1]) * order.task.settings["max_cost"]
        self.spent, self.started = self.spent + cost, self.started + 1
        lost = self.random.random() < self.loss
        self.kept[order.token] = Outcome(Fate.LOST) if lost else Outcome(error="no key", cost_usd=cost)
        self.watched.append(order.token)

    def recover(self, token):
        self.watched += [token] * (token in self.kept)
        return token in self.kept

    def collect(self, seconds):
        self._may_die()
        self.random.shuffle(self.watched)
        return {token: self.kept[token] for token in self.watched[:1]}

    def forget(self, token):
        self._may_die()
        self.watched.remove(token)
        del self.kept[token]

    def close(self):
        self.watched.clear()
        return {}

    def _may_die(self):
        if self.random.random() < self.death:
            raise Died


class Unwatched:
    def finished(self, result): ...

    def update(self, load): ...


def dispatch(folder, pool, count, cap):
    fields = {"command": "run", "repo": str(folder), "task": "x", "settings": {"max_cost": 1}}
    tasks = [Task(id=str(number), **fields) for number in range(count)]
    while True:
        with suppress(Died), open_results(folder / "out") as results:
            Dispatcher(pool, results, cap, Unwatched()).run(tasks)
            return results


@pytest.mark.parametrize("seed", range(6))
def test_the_cap_holds_and_each_task_is_reported_once(tmp_path, seed):
    pool = RoughPool(seed, loss=0.2, death=0.1)
    assert len(dispatch(tmp_path, pool, 12, cap=4.5).by_id) < 12
    assert 0 < pool.spent <= 4.5
    results = dispatch(tmp_path, pool, 12, cap=1000)
    assert len((tmp_path / "out/results.jsonl").read_text().splitlines()) == len(results.by_id) == 12
    assert results.ledger.spent <= pool.spent + 1e-9 and pool.spent <= results.ledger.total + 1e-9


def test_a_task_that_always_kills_its_worker_ends_as_an_error(tmp_path):
    pool = RoughPool(0, loss=1, death=0)
    result = dispatch(tmp_path, pool, 1, cap=1000).by_id["0"]
    assert (result.status, pool.started) == ("error", MAX_TRIES) and "died" in result.reason
