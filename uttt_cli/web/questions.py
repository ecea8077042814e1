"""What the page may ask. Each question holds all that its answer needs."""

from typing import Annotated, Any, Literal, TypeAlias

from pydantic import AfterValidator, BaseModel, Field, TypeAdapter, ValidationError

from uttt_cli.web.levels import PAGE_GAMES
from uttt_env.errors import InputError, choose, short_repr
from uttt_env.games import as_board, board_class
from uttt_env.games.state import BoardState
from uttt_env.records.move_list import record_of
from uttt_env.records.record import Ending, GameRecord, play_named
from uttt_env.ultimate.rules import CELLS

_Short: TypeAlias = Annotated[str, Field(max_length=200)]


class _Question(BaseModel, strict=True, extra="forbid"):
    game: Annotated[str, AfterValidator(lambda game: choose("game", game, PAGE_GAMES))]
    rules: _Short = "standard"


class AboutMoves(_Question):
    start: _Short | None = None
    moves: Annotated[list[_Short], Field(max_length=CELLS)] = []

    def record(self) -> GameRecord:
        kind = board_class(self.game)
        start = kind.from_notation(self.start, self.rules) if self.start else kind(self.rules)
        state, actions = start, []
        for number, move in enumerate(self.moves, 1):
            after, action = play_named(state, move, number)
            state = as_board(after)
            actions.append(action)
        return record_of(start, actions)

    def last_state(self) -> BoardState:
        *_, state = self.record().states()
        return as_board(state)


class Positions(AboutMoves):
    ask: Literal["positions"]


class Move(AboutMoves):
    ask: Literal["move"]
    level: _Short


class BestLines(AboutMoves):
    ask: Literal["analysis"]
    analyst: _Short | None = None  # the label of a policy that was given to `uttt serve`


class Review(AboutMoves):
    ask: Literal["review"]
    analyst: _Short | None = None
    whole: bool = False  # whether the moves are a game, and not a few that were added to one


class Result(BaseModel, strict=True, extra="forbid"):
    ending: Ending | Literal["resigned"]
    winner: Literal[0, 1] | None


class Write(AboutMoves):
    ask: Literal["write"]
    names: Annotated[list[_Short], Field(min_length=2, max_length=2)]
    opening: Annotated[int, Field(ge=0)] = 0
    result: Result | None = None  # where the moves do not end the game


class Read(_Question):
    ask: Literal["read"]
    text: str
    numbering: _Short | None = None


Question: TypeAlias = Positions | Move | BestLines | Review | Write | Read
SEARCHES = ("move", "analysis", "review")
_QUESTION: TypeAdapter[Question] = TypeAdapter(Annotated[Question, Field(discriminator="ask")])


def read_question(message: dict[str, Any]) -> Question:
    try:
        return _QUESTION.validate_python(message)
    except ValidationError as error:
        fault = error.errors()[0]
    field = ".".join(map(str, fault["loc"][1:])) or "ask"
    raise InputError(f"{short_repr(field)}: {fault['msg'][:200]}")
