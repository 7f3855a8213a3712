"""The budget is never passed and no answer is lost: in any order of events, and under a race."""

import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest
from desk import Desk
from hypothesis import HealthCheck, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, rule, run_state_machine_as_test

people, places, labels = st.integers(0, 2), st.integers(0, 50), st.sampled_from(["a", "b", None])  # None skips


class Team(RuleBasedStateMachine):
    """Three annotators and an admin. It keeps its own record of what they were told, and holds the server to it."""

    def __init__(self, app, seen):
        super().__init__()
        self.app, self.seen = app, seen

    @initialize(budget=st.integers(10, 24), overlap=st.sampled_from([0.5, 1, 0]), frozen=st.booleans())
    def start(self, budget, overlap, frozen):
        self.desk = Desk(self.app, budget=budget, size=200, audit=0.3, overlap=overlap)
        self.people = [self.desk.join() for _ in range(3)]
        self.holds = set()  # (person, post)
        self.asked = []  # the same, lapsed ones included
        self.answers = {}  # (person, post) -> (label, kind)
        self.desk.admin.answer(["0", "1"])  # so that a model can always be trained
        self.status = self.desk.status()
        if frozen:
            self.train(early=True)
            self.status = self.desk.status()

    def paid(self):
        return {pair: label for pair, (label, kind) in self.answers.items() if kind == "paid"}

    @rule(person=people, count=st.integers(1, 4))
    def take(self, person, count):
        for post in self.people[person].take(count):
            assert post not in {held for _, held in self.holds}
            voters = [who for who, voted in self.paid() if voted == post]
            if voters or post in ("0", "1"):
                assert self.status["options"]["overlap"] and self.status["state"] == "labelling"
                assert person not in voters and len(voters) + (post in ("0", "1")) == 1
                self.seen["overlap"] += 1
            self.holds.add((person, post))
            self.asked.append((person, post))

    @rule(place=places, label=labels)
    def answer(self, place, label):
        """Any post that they were ever given: a first answer, a repeat, a change, or one that comes late."""
        if self.asked:
            self.send(self.asked[-1 - place % len(self.asked)], label)

    @rule(person=people, count=st.integers(1, 4), label=st.sampled_from("ab"))
    def work(self, person, count, label):
        self.take(person, count)
        for pair in sorted(pair for pair in self.holds if pair[0] == person):
            self.send(pair, label)

    def send(self, pair, label):
        answer = {"post_id": pair[1], **({"labels": [label]} if label else {"skip": True})}
        reply = self.people[pair[0]].request("POST", "annotations", annotations=[answer])
        if reply.status_code != 200:
            assert (reply.status_code, label, pair in self.paid()) == (409, None, True)
            return
        assert not (reply.json["late"] and (pair in self.holds or pair in self.paid()))
        kind = "late" if reply.json["late"] else "paid" if label else "skip"
        self.seen[f"{kind} while {self.status['state']}"] += 1
        self.answers[pair] = label, kind
        self.holds.discard(pair)

    @rule(place=places)
    def undo(self, place):
        if self.answers:
            person, post = pair = list(self.answers)[-1 - place % len(self.answers)]
            reply = self.people[person].request("POST", "undo", post_id=post)
            if reply.status_code != 200:
                assert reply.status_code == 409 and self.status["state"] != "labelling"
                return
            held_again = reply.json["budget"]["reserved"] - len(self.holds)
            assert held_again == 1 if pair in self.paid() else held_again in (0, 1)
            self.holds |= {pair} if held_again else set()
            self.seen[f"undo while {self.status['state']}"] += 1
            del self.answers[pair]

    @rule(person=people)
    def let_leases_lapse(self, person):
        self.people[person]("DELETE", "assignments")
        self.holds = {pair for pair in self.holds if pair[0] != person}

    @rule(change=st.integers(-5, 4))
    def change_budget(self, change):
        budget, before = self.status["budget"], self.status["state"]
        total = max(budget["total"] + change, 0)
        if before == "labelling":
            refused = total < budget["spent"] + budget["reserved"]
            self.desk.admin("PATCH", "", 422 if refused else None, budget=total)
        elif change > 1:
            self.desk.admin("POST", "reopen", budget=total)
            self.holds.clear()
        elif before == "done":
            self.desk.admin("POST", "audit", size=2 - change)

    @rule(early=st.sampled_from([False] * 5 + [True]))
    def train(self, early):
        if early and self.status["state"] == "labelling":
            self.desk.admin("POST", "finish")
        self.desk.work(train=True)

    @invariant()
    def the_books_balance(self):
        self.status = status = self.desk.status()
        if status["state"] == "training" or (status["state"] != "labelling" and not status["budget"]["reserved"]):
            self.holds.clear()  # the end of training ends every lease
        budget = status["budget"]
        assert status["state"] != "failed", status["error"]
        assert (budget["spent"], budget["reserved"]) == (2 + len(self.paid()), len(self.holds))
        limit = budget["total"] - budget["audit"] * (status["state"] == "labelling")
        assert budget["spent"] + budget["reserved"] <= limit
        gold = {post: names for post, names in self.desk.gold().items() if post not in ("0", "1")}
        assert gold.keys() == {post for _, post in self.paid()} - {"0", "1"}
        for post, [name] in gold.items():
            votes = Counter(label for (_, voted), label in self.paid().items() if voted == post)
            assert votes[name] == max(votes.values())

    def teardown(self):
        """Every acknowledged answer is there, and one person alone can bring the campaign to its end."""
        if not hasattr(self, "desk"):
            return
        for number, person in enumerate(self.people):
            rows = person("GET", "annotations", count=1000)["annotations"]
            stored = [((number, row["post_id"]), ((row["labels"] or [None])[0], row["kind"])) for row in rows]
            assert sorted(stored) == sorted(item for item in self.answers.items() if item[0][0] == number)
            person("DELETE", "assignments")
        untouched = self.desk.status()["state"] == "labelling"
        self.desk.work(train=True)
        while self.desk.status()["state"] != "done":
            assert self.people[0].label(20)
            self.desk.work(train=True)
        budget = self.desk.status()["budget"]
        assert budget["spent"] == budget["total"] if untouched else budget["spent"] <= budget["total"]


@pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)
def test_the_books_balance_in_any_order_of_events(app):
    seen = Counter()
    effort = settings(max_examples=20, stateful_step_count=40, suppress_health_check=list(HealthCheck))
    run_state_machine_as_test(lambda: Team(app, seen), settings=effort)
    assert {"overlap", "paid while auditing", "undo while labelling"} <= seen.keys()


@pytest.mark.parametrize("database_url", ["postgres"], indirect=True)
def test_fifty_annotators_race_for_the_last_ten_labels_through_two_coordinators(app, database_url, new_stack):
    shared = {"STERLING_DATABASE_URL": database_url}
    with new_stack(shared, services=["coordinator"]) as one, new_stack(shared, services=["coordinator"]) as other:
        desk = Desk(app, budget=30, size=300, audit=0, overlap=0.2)
        desk.admin.answer([str(i) for i in range(20)])
        desk.work()
        tokens, start = [desk.join().token for _ in range(50)], threading.Barrier(50)

        def race(number):
            """A third ask for posts, a third label posts of their own choosing, and a third do both."""
            urls = [f"{stack.url}/api/v1/campaigns/{desk.name}" for stack in (one, other)][:: 1 if number % 2 else -1]
            with httpx.Client(headers={"Authorization": f"Bearer {tokens[number]}"}, timeout=120, verify=False) as http:
                start.wait()
                items = http.post(f"{urls[0]}/assignments", json={"count": 2}).json()["items"] if number % 3 else []
                posts, counted = [item["post_id"] for item in items] + [str(100 + number)] * (number % 3 != 1), 0
                for post in posts:
                    body = {"annotations": [{"post_id": post, "labels": desk.truth(post)}]}
                    first, repeat = (http.post(f"{url}/annotations", json=body) for url in urls)
                    assert first.status_code == 200 or (first.status_code == 409 and post == str(100 + number))
                    assert first.status_code == 409 or (repeat.json()["saved"], first.json()["late"]) == (0, [])
                    counted += repeat.status_code == 200
                return counted

        with ThreadPoolExecutor(50) as pool:
            assert sum(pool.map(race, range(50))) == 10
    assert (desk.spend(), desk.status()["state"]) == ((30, 0), "training")
