"""Chats as use leaves them. The audit rows form a true chain, but there is one for each call and it has no seals."""

import json
import random
from datetime import UTC, datetime, timedelta
from itertools import accumulate, product
from types import SimpleNamespace

from django.db import connection, transaction
from django.utils import timezone

from bench.scale.cast import READS, WRITES, Cast
from bench.scale.tables import Table
from chatapp.accounts.models import User
from chatapp.audit import chain
from chatapp.audit.models import Entry
from chatapp.calls.models import Call, Decision, Requirement, Run
from chatapp.calls.review import trigrams
from chatapp.chats.history import fulltext, indexing
from chatapp.chats.history.models import Passage
from chatapp.chats.models import Conversation, Item, Proposal, Response, Turn
from chatapp.chats.traces.models import Exchange
from chatapp.notifications.models import NoticeEvent
from chatapp.usage.models import Charge

COMMON, RARE = "parcel", "zeppelin"
WORDS = [COMMON, *map("".join, product(map("".join, product("bdklmnrst", "aeo")), repeat=3))]
ZIPF = list(accumulate(1 / rank for rank in range(1, len(WORDS) + 1)))
ENDINGS = ["succeeded"] * 14 + ["denied"] * 2 + ["failed", "blocked", "expired", "cancelled"]
TURNS_IN_A_CHAT, CALLS_IN_A_TURN = 5, 2
DAY = timedelta(days=1)


def as_text(moment: datetime) -> str:
    return str(moment.astimezone(UTC).replace(tzinfo=None))


class Seeder:
    def __init__(self, cast: Cast, seed: int = 1) -> None:
        self.cast, self.random, self.now = cast, random.Random(seed), timezone.now()
        self._head, server, rule = chain.head(), cast.server, cast.rule
        self._words = self.random.choices(WORDS, cum_weights=ZIPF, k=200_000)
        basis = {"rules": [{"id": rule.pk, "name": rule.name, "version": rule.version, "effect": "ask", "when": ""}]}
        self.chats = Table(Conversation, model=cast.model, unindexed_at=None)
        self.servers = Table(Conversation.servers.through, server=server)
        self.runs, self.proposals = Table(Run, kind="chat"), Table(Proposal)
        self.turns = Table(Turn, model=cast.model)
        self.responses = Table(Response, state="complete", deadline=self.now, job="")
        self.items = Table(Item, data={})
        self.calls = Table(
            Call,
            server=server,
            server_label=server.label,
            server_name=server.name_in_rules,
            endpoint=server.endpoint,
            destination=server.destination,
            basis=basis,
        )
        self.needs = Table(
            Requirement, rule_key=rule.key, rule_name=rule.name, group=cast.group, group_name=cast.group.name
        )
        self.voters = Table(Requirement.voters.through)
        self.decisions = Table(Decision, revision=1, group_ids=[cast.group.pk], token_name="")
        self.charges = Table(
            Charge, model=str(cast.model), is_open=False, expected_tokens=900, input_tokens=900, output_tokens=60
        )
        self.exchanges = Table(Exchange, headers=[], body=[], history_size=600, fixed_size=300, finished_at=self.now)
        self.passages, self.entries = Table(Passage), Table(Entry)
        self.notice_events = Table(NoticeEvent, about=NoticeEvent.About.CALL)

    def history(self, calls: int) -> None:
        """Three months of chats that are over, with as many messages as calls. Each clerk says `RARE` in one."""
        count, clerks = calls // (TURNS_IN_A_CHAT * CALLS_IN_A_TURN), self.cast.clerks
        for number in range(count):
            at = self.now - DAY - 90 * DAY * (1 - number / count)
            self.chat(clerks[number % len(clerks)], at, TURNS_IN_A_CHAT, word=RARE * (number < len(clerks)))

    def waiting(self, count: int, state: str = "pending") -> None:
        """From the last twelve hours, each in a chat of its own."""
        for number in range(count):
            at = self.now - DAY / 2 * (1 - number / count)
            self.chat(self.cast.clerks[number % len(self.cast.clerks)], at, 1, state=state)

    def chat(self, owner: User, at: datetime, length: int, *, word: str = "", state: str = "") -> str:
        chat, turn, said = self._id(), None, []
        for depth in range(length):
            moment, asked, answer = at + timedelta(seconds=depth), f"{self._say(10)} {word}".strip(), self._say(30)
            when = as_text(moment)
            run = self.runs.add(id=self._id(), requester_id=owner.pk, chat_id=chat, is_open=state == "pending")
            turn = self.turns.add(
                id=run,
                run_id=run,
                conversation_id=chat,
                parent_id=turn,
                depth=depth,
                text=asked,
                state="waiting" if state == "pending" else "done",
                created_at=when,
            )
            response = self.responses.add(turn_id=turn, text=answer, started_at=when, finished_at=when)
            message = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": answer}]}
            self.items.add(response_id=response, data=json.dumps(message))
            charge = self.charges.add(response_id=response, user_id=owner.pk, username=owner.username, at=when)
            self.exchanges.add(turn_id=turn, response_id=response, charge_id=charge, started_at=when)
            place = {"run_id": run, "created_at": when}
            for position in range(1 if state else CALLS_IN_A_TURN):
                reason = word if word and not depth else self._say(4)
                self._call(
                    owner,
                    moment,
                    state or self.random.choice(ENDINGS),
                    reason,
                    response,
                    {**place, "position": position},
                )
            said += [asked, answer]
        title = said[0][:40]
        self.chats.add(id=chat, owner_id=owner.pk, title=title, head_id=turn, created_at=as_text(at), updated_at=when)
        self.servers.add(conversation_id=chat)
        whole = f"{title}\n{' '.join(said)}"
        for position, start in enumerate(range(0, len(whole), indexing.PASSAGE)):
            text = whole[start : start + indexing.PASSAGE]
            terms = fulltext.stored(owner.pk, dict.fromkeys(text.split()))
            self.passages.add(conversation_id=chat, position=position, text=text, terms=terms)
        return chat

    def _call(
        self, owner: User, at: datetime, state: str, reason: str, response: int, place: dict[str, object]
    ) -> None:
        pk, when, was_sent = self._id(), place["created_at"], state in ("succeeded", "failed", "unknown")
        is_asked = state != "blocked" and (state != "succeeded" or self.random.random() < 0.3)
        tool = self.random.choice(WRITES if is_asked else READS)
        arguments = f'{{"claim": {self.random.getrandbits(20)}, "reason": "{reason}"}}'
        asking = {"type": "function_call", "call_id": f"call_{pk}", "name": f"claims__{tool}", "arguments": arguments}
        item = self.items.add(response_id=response, data=json.dumps(asking))
        self.proposals.add(call_id=pk, response_id=response, item_id=item)
        self.calls.add(
            id=pk,
            requester_id=owner.pk,
            requester_name=owner.username,
            tool=tool,
            definition=self.cast.pins[tool],
            arguments_json=arguments,
            fingerprint=pk * 2,
            state=state,
            result=self._say(12) if was_sent else "",
            expires_at=as_text(at + DAY) if is_asked else None,
            approved_at=when if was_sent else None,
            started_at=when if was_sent else None,
            attempts=int(was_sent),
            finished_at=None if state == "pending" else when,
            **place,
        )
        subject = f"{pk[:8]}-{pk[8:12]}-{pk[12:16]}-{pk[16:20]}-{pk[20:]}"
        self._record(f"call.{state}", subject, at)
        if not is_asked:
            return
        need = self.needs.add(call_id=pk, received=int(was_sent), is_open=state == "pending")
        if was_sent or state == "denied":
            voter = self.random.choice(self.cast.assessors)
            vote = {"approve": was_sent, "arguments_json": arguments, "created_at": when}
            self.decisions.add(call_id=pk, user_id=voter.pk, username=voter.username, **vote)
            if was_sent:
                self.voters.add(requirement_id=need, user_id=voter.pk)
        if state == "pending":  # its reviewers have been told
            told = [f"waiting.1.user.{user.pk}" for user in self.cast.assessors]
            told = json.dumps(["seen", *told, f"waiting.1.group.{self.cast.group.pk}"])
            self.notice_events.add(subject_id=subject, due_at=as_text(at + DAY - timedelta(hours=1)), told=told)

    def _record(self, action: str, subject: str, at: datetime) -> None:
        row = {"id": self._head.row + 1, "action": action, "subject_id": subject, "previous": self._head.hash}
        self._head = chain.Head(row["id"], Entry.expected_hash(SimpleNamespace(**row, at=at, actor_id=None, facts={})))
        self.entries.add(**row, at=as_text(at), hash=self._head.hash)

    def _id(self) -> str:
        return f"{self.random.getrandbits(128):032x}"

    def _say(self, words: int) -> str:
        start = self.random.randrange(len(self._words) - words)
        return " ".join(self._words[start : start + words])

    @property
    def tables(self) -> list[Table]:
        return [each for each in vars(self).values() if isinstance(each, Table)]

    def write(self) -> None:
        if connection.vendor == "sqlite":
            connection.cursor().execute("PRAGMA cache_size = -500000")
            trigrams.uninstall()  # it is quicker to make in one go
        with connection.constraint_checks_disabled(), transaction.atomic():
            for table in self.tables:
                table.write()
        trigrams.install()
        if connection.vendor == "postgresql":
            connection.cursor().execute("ANALYZE")  # as autovacuum soon would
