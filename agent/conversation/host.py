"""Holds the dialog policies, and gives each message to the right one."""

import asyncio
import logging
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from betimes.agent.conversation.notes import Notes
from betimes.agent.conversation.settings import DialogSettings
from betimes.agent.conversation.turn import Policies, Reply, Turn
from betimes.plugins.contracts.dialog import Manager, Message, Questioner, SmallTalker
from betimes.plugins.contracts.events import Event
from betimes.plugins.contracts.item import Item
from betimes.plugins.errors import InputError
from betimes.plugins.registry import Pick, Registry
from betimes.policies.dialog import MANAGER_FILE, QUESTIONER_FILE
from betimes.policies.dialog.reader import Reader

if TYPE_CHECKING:
    from betimes.policies.dialog.manager.online import Apprentice

CANNED = "Sorry, I can't help with that."
CHAT_TURNS = 4  # of small talk, remembered

log = logging.getLogger(__name__)


class Host:
    def __init__(self, settings: DialogSettings, registry: Registry) -> None:
        def create(role: type, pick: Pick) -> Any:
            policy = registry.create("dialog_policies", pick, registry=registry)
            if not isinstance(policy, role):
                raise InputError(f"The dialog policy {pick} is not a {role.__name__}.")
            return policy

        def trained(name: str, file: str) -> Pick | None:
            path = settings.trained and settings.trained / file
            return {"name": name, "path": path} if path and path.exists() else None

        neural, recurrent = trained("neural", MANAGER_FILE), trained("drqn", QUESTIONER_FILE)
        if settings.trained and not (neural or recurrent):
            raise InputError(
                f"{settings.trained} holds no trained dialog policy. Run `betimes dialog train`."
            )
        self.settings = settings
        self.manager: Manager = create(Manager, settings.manager or neural or "rules")
        self.questioner: Questioner = create(
            Questioner, settings.questioner or recurrent or "information-gain"
        )
        self.talker: SmallTalker | None = (
            create(SmallTalker, settings.smalltalk) if settings.smalltalk else None
        )
        self.apprentice: Apprentice | None = None
        if settings.trained and neural and not settings.manager and settings.learn_every:
            from betimes.policies.dialog.manager import online

            self.apprentice = online.Apprentice(settings.trained, settings.learn_every, settings.idle_seconds)
        self._talking: asyncio.Future[str] | None = None

    async def respond(
        self,
        user: str,
        message: Message,
        notes: Notes,
        items: Sequence[Item],
        metres: Mapping[str, float],
        reader: Reader,
        *,
        small_talk: bool = True,
    ) -> tuple[Reply, list[Event]]:
        """The reply, and the events that tell the engine what was learned. `notes.at` is the present."""
        manager = self.manager
        if self.apprentice:
            manager = (
                self.apprentice.network if notes.test else self.apprentice.manager_for(notes.id, notes.at)
            )
        turn = Turn(
            user, notes, items, metres, Policies(reader, manager, self.questioner, self.settings.questions)
        )
        reply = turn.respond(message)
        if reply.outcome and self.apprentice:
            self.apprentice.finish(notes.id, success=reply.outcome == "accepted")
        if not reply.on_task:
            remark = await self._small_talk(notes, message.text) if small_talk else CANNED
            reply = reply._replace(text=f"{remark} {reply.text}".strip())
        return reply, turn.events

    async def _small_talk(self, notes: Notes, text: str) -> str:
        # A thread cannot be stopped. While one reply is in the making the others are canned, or they pile up.
        if not self.talker or not text.strip() or (self._talking and not self._talking.done()):
            return CANNED
        turns = [*notes.chat, text]
        self._talking = talking = asyncio.get_running_loop().run_in_executor(None, _talk, self.talker, turns)
        await asyncio.wait([talking], timeout=self.settings.smalltalk_seconds)
        if not talking.done() or not (words := talking.result()):
            return CANNED
        notes.chat = [*turns, words][-CHAT_TURNS:]
        return words


def _talk(talker: SmallTalker, turns: Sequence[str]) -> str:
    try:
        return talker.reply(turns).strip()
    except Exception:
        log.exception("Small talk failed.")
        return ""
