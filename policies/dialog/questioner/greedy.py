"""The questioner that needs no training."""

from collections.abc import Sequence

import numpy as np

from betimes.policies.dialog.english import verdict
from betimes.policies.dialog.questioner.board import ASK, GUESS, VERDICTS, Board, Ints, Player


class InformationGain(Player):
    """Asks whatever best halves the leading items, guesses when nothing divides them, and reads by rule."""

    def act(self, board: Board, answers: Sequence[str], memory: None) -> tuple[Ints, None]:
        actions = np.where(board.gains.max(1) > 0, ASK + board.gains.argmax(1), GUESS)
        for game in np.flatnonzero(board.listening).tolist():
            actions[game] = VERDICTS.index(verdict(answers[game]))
        return actions, None
