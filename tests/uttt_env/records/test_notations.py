import contextlib
import re
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.helpers import DATA, EXAMPLE, RULE_SETS, random_game
from uttt_env import InputError, State
from uttt_env.records import parse_games, read_records
from uttt_env.records.json_line import format_line
from uttt_env.records.reader import MAX_TEXT

SAMPLES = DATA / "notations"
LETTERS, ROW_COL, BY_BOARD, DIAGRAM, DIGITS = (
    (SAMPLES / f"{name}.txt").read_text()
    for name in (
        "game.letters",
        "game.row-col",
        "game.board-numbers",
        "position.diagram",
        "position.digits",
    )
)
ACTIONS = tuple(map(State.parse_move, LETTERS.split()))
POSITION = State.from_notation((SAMPLES / "position.letters.txt").read_text())
MARKS = DIAGRAM.rpartition("X to play")[0]
O_OPENS = State.from_grid(State().grid(), 1, None)


def moves_of(text, **options):
    games = parse_games(text, **options)
    return [" ".join(map(State.move_name, record.actions)) for record in games]


def bare_diagram(state):
    return "\n".join("".join("XO."[owner] for owner in row) for row in state.grid())


@pytest.mark.parametrize("name", ["letters", "row-col", "grid-numbers", "board-numbers"])
def test_every_spelling_of_the_sample_game_is_the_same_game(name):
    (record,) = read_records(SAMPLES / f"game.{name}.txt")
    assert (record.start, record.actions, len(ACTIONS)) == (State(), ACTIONS, 54)


@pytest.mark.parametrize(
    "text",
    [
        "-1 -1\n" + ROW_COL,
        "\ufeffrow,col\r\n" + ROW_COL.replace(" ", ",").replace("\n", "\r\n\r\n"),
        ROW_COL.replace("\n", "; "),
        str([divmod(action, 9) for action in ACTIONS]),
        str(ACTIONS),
        "Game 1: Ann against Bob\n" + BY_BOARD.replace(" ", "\n") + "O resigns",
        " ".join(f"{number}. {action}" for number, action in enumerate(ACTIONS, 1)),
        "Финал\n" + LETTERS.upper(),
    ],
    ids=range(8),
)
def test_a_game_may_be_laid_out_freely(text):
    assert moves_of(text) == [LETTERS.strip()]


def test_numbers_that_are_legal_both_ways_need_their_numbering():
    with pytest.raises(InputError, match="--numbering grid or --numbering boards"):
        parse_games("30")
    assert moves_of("30", numbering="grid") == ["ea"]
    assert moves_of("30", numbering="Boards") == ["dd"]


def test_numbers_that_give_one_game_both_ways_need_no_numbering():
    assert moves_of("40") == ["ee"]


def test_a_pair_of_digits_is_row_and_column_unless_a_numbering_fits():
    assert moves_of("0 4") == ["bb"] == moves_of("0 4", numbering="grid")
    assert moves_of("0 4", numbering="boards") == ["aa ae"]


def test_one_numbering_serves_all_the_games_of_a_text():
    actions = random_game(0)[1]
    games = parse_games(f"{actions}\n" * 201 + "30")
    assert [record.actions for record in games] == [tuple(actions)] * 201 + [(30,)]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("41 47 24 54\n1 17 17", "line 2: read as 'boards' numbers: move 7 'bi' is not legal"),
        ("41 35 24 81", "read as 'grid' numbers: '81' is not a number from 0 to 80"),
        ("4 5\n3 8\n2 9", "line 3: read as 'row col' numbers: '9' is not a number from 0 to 8"),
        ("4 5\n3 8\n2", "line 3: read as 'row col' numbers: row '2' has no column"),
        ("40 ea", "'ea' is not a number"),
        ("my notes", "move 1 'my' is not a move"),
        ("oops ea\nae", "line 1: move 1 'oops' is not a move"),
        (" " * (MAX_TEXT + 1), "longer than the limit"),
    ],
    ids=range(8),
)
def test_a_mistake_is_named_in_the_reading_that_gets_furthest(text, message):
    with pytest.raises(InputError, match=message):
        parse_games(text)


@pytest.mark.parametrize(
    "text",
    [
        DIGITS,
        re.sub(r"(\d{9})", r"\1 ", DIGITS),
        POSITION.notation().replace("/", "/\n"),
        DIAGRAM,
        DIAGRAM.lower().replace("\n", "\r\n\r\n"),
        DIAGRAM.replace(".", "-"),
        DIAGRAM.replace(".", "_").replace("X to play in board d", "Forced board: D"),
        DIAGRAM.replace(" | ", "|")
        .replace(".", "-")
        .replace("------+-------+------", "---|---|---"),
        "X to move, board d\n" + bare_diagram(POSITION),
        "My puzzle\n" + POSITION.render_text(colour=True),
        POSITION.render_text().rpartition("\n")[0],
    ],
    ids=range(11),
)
def test_every_spelling_of_the_sample_position_is_the_same_position(text):
    (record,) = parse_games(text)
    assert (State.from_notation(text), record.start, record.actions) == (POSITION, POSITION, ())


@given(st.integers(0, 10**6), st.sampled_from(RULE_SETS), st.integers(1, 81), st.booleans())
def test_a_drawing_reads_back_whoever_opened(seed, rules, ply, o_opens):
    actions = random_game(seed, rules)[1][:ply]
    state = State.from_grid(State().grid(), o_opens, None, rules)
    for action in actions:
        state = state.play(action)
    assert State.from_notation(state.render_text(actions[-1]), rules) == state
    assert state.is_over or State.from_notation(state.render_text(), rules) == state


def test_a_diagram_needs_no_caption_where_only_one_turn_is_possible():
    for state in (State(), State().play(40), State().play(40).play(30), random_game(1)[0][-1]):
        assert State.from_notation(bare_diagram(state)) == state


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (MARKS, "does not say where to play.* add a line such as 'X to play in board b'"),
        (MARKS + "X to play in board a", "do not fit its marks, which allow only X to play in"),
        (MARKS + "X wins", "says that X has won, but under standard rules the game goes on"),
        (DIAGRAM.replace("O X . |", "O X |"), "row is nine of .* not 'O X \\| X O"),
        (DIAGRAM.partition("\n")[2], "9 rows, not 8"),
        (DIAGRAM.replace(". . X |", "X X X |"), "impossible position: X has 17 marks"),
        (DIGITS[1:], "93 digits, not 92"),
        ("3" + DIGITS[1:], "digit 1 is a cell, which is 0 to 2, not 3"),
        (DIGITS[:81] + "1" + DIGITS[82:], "board a is marked 'X', but its cells say won by O"),
        (DIGITS[:92] + "3", "says that the game is drawn"),
    ],
    ids=range(10),
)
def test_a_position_that_is_unclear_or_wrong_is_refused_with_its_cause(text, message):
    for read in (State.from_notation, parse_games):
        with pytest.raises(InputError, match=message):
            read(text)


def test_the_digits_of_a_finished_game_may_name_any_forced_board():
    end = random_game(1)[0][-1]
    mover, large, boards = end.notation().translate(str.maketrans(".XO#", "0123", "/")).split(";")
    assert State.from_notation(f"{boards}{large}{mover}4{end.winner + 1}") == end


def test_a_line_with_a_position_starts_a_game_there():
    first, second = parse_games(f"{O_OPENS.notation()}\nee ea\n{EXAMPLE}", "backend")
    assert (first.start.to_move, first.start.rules, first.actions) == (1, "backend", (40, 30))
    assert (second.start.notation(), second.actions) == (EXAMPLE, ())


def test_a_record_in_a_text_keeps_its_opener_and_rules():
    record = replace(parse_games(O_OPENS.notation(), "most_boards")[0], actions=(40,))
    assert parse_games(format_line(record)) == [record]


@given(
    st.sampled_from([DIAGRAM, DIGITS, ROW_COL[:40], POSITION.render_text()]),
    st.integers(0, 400),
    st.integers(0, 3),
    st.text("XO.-(a)9 \n|;\u0663\0", max_size=3),
)
def test_a_mistyped_text_is_refused_or_gives_games_that_can_be_saved(text, at, cut, inserted):
    at %= len(text)
    with contextlib.suppress(InputError):
        games = parse_games(text[:at] + inserted + text[at + cut :])
        assert parse_games("".join(map(format_line, games))) == games
