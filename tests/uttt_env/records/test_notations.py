import contextlib
import random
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
from uttt_env.records.record import GameRecord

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
        "Game 1: Ann against Bob\n" + BY_BOARD.replace(" ", "\n") + "What a game",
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


@pytest.mark.parametrize(
    ("text", "moves"),
    [
        ("1. ee ea\n2. ae eb\n3. be?? (too slow) ec!", "ee ea ae eb be ec"),
        ("ee ea\nX:ae O:eb", "ee ea ae eb"),
        ("ee {the centre} ea (better was ei)\nnow it gets sharp\nX ae+", "ee ea ae"),
        ("col,row\n5,4\n8,3", "ef fc"),
        ("# col,row\n5,4\n8,3", "ef fc"),
        ("sep=,\n,col,row\n0,5,4\n1,8,3", "ef fc"),
        ("# col,row\n5.000e+00,4.0\n8,3", "ef fc"),
        ("x;y\n5;4\n8;3", "ef fc"),
        ("col index,row index\n5,4\n8,3", "ef fc"),
        ("xPos,yPos\n5,4\n8,3", "ef fc"),
        ("# col row, 0-8\n5 4\n8 3", "ef fc"),
        ("# Ann opens in the middle column, row 4\n4 5\n3 8", "ef fc"),
        ("40\n30 # same board, cell a", "ee ea"),
        ("40\n30 # by board and cell", "ee ea"),
        ("Moves, as column then row:\n(5, 4) (8, 3)", "ef fc"),
        ("move,player,col,row\n1,X,5,4\n2,O,8,3", "ef fc"),
        ("ply,move\n1,ef\n2,fc", "ef fc"),
        ("cell,board\n5,4\n2,5", "ef fc"),
        ("# X takes the top row\n4 5\n3 8\nX wins on the top row", "ef fc"),
        ("Moves as row,col:\n(4,5), (3,8)", "ef fc"),
        ("move_x,move_y\n5,4\n8,3", "ef fc"),
        ("# cols,rows (0-8)\n5,4\n8,3", "ef fc"),
        ("Player1 vs Player2\n41 35 24.", "ef fc cg"),
        ("Round 1\nee ea# centre\nRound 2\nae; eb; be 1/2-1/2", "ee ea ae eb be"),
        (State().notation() + "\n(4,5) (3,8)", "ef fc"),
        ("4 4 good luck\n3 5 0.52", "ee ec"),
        ("[[4, 4], [4, 2], [2, 6], [6, 1]]", "ee ec cg gb"),
    ],
)
def test_annotated_moves_are_all_read(text, moves):
    assert moves_of(text) == [moves]


def test_pairs_that_are_legal_both_ways_follow_the_numbering():
    assert moves_of("[[0, 4]]") == ["bb"]
    assert moves_of("[[0, 4]]", numbering="boards") == ["ae"]


@pytest.mark.parametrize(
    ("result", "winner"),
    [("0-1", 1), ("\n1-0", 0), ("1/2-1/2", None), ("\nO resigns.", 0), ("\nResult: draw", None)],
)
def test_a_result_ends_its_game(result, winner):
    first, second = parse_games(f"1. ee ec 2. cg gb {result}\n1. aa")
    assert (len(first.actions), first.winner, first.ending) == (4, winner, "normal")
    assert (second.actions, second.ending) == ((0,), "abandoned")


def test_tags_titles_and_a_column_of_games_begin_a_game():
    tagged = '[Event "be there"]\n[X "Ann"]\n[O "Bob"]\n[Result "0-1"]\n\n1. ee ea\n'
    assert [(game.players, game.winner) for game in parse_games(tagged * 2)] == [
        (("Ann", "Bob"), 1)
    ] * 2
    assert moves_of("Game 1\nee\nGame 2\nea") == ["ee", "ea"]
    assert moves_of("game,row,col\n1,4,4\n2,3,3") == ["ee", "ea"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("ee ea\nthen X played ae", "line 2: move 3 'then' is not a move"),
        ("ee ea\nX>ae, to the top", "line 2: move 3 'X>ae' is not a move"),
        ("Spalte,Zeile\n5,4\n8,3", "does not say which number is the row"),
        ("4 4\nrow3 col5", "line 2"),
        ("4 4\nO plays 3 5", "line 2: .*'plays' is not a number"),
        ("4 4\n3 5 and then 2 6", "line 2: .* may be a message or hold a move"),
        *((f"4 4\n{line}", "line 2") for line in ("3-5-2-6", "305", "O plays ec")),
        *((f"ee ea\n{line}", "line 2") for line in ("Xae Oeb", "X plays 1 1", "(ae ej)")),
        ("40\nO plays 30.", "line 2"),
        ("col,row\n#DIV/0!,4\n8,3", "line 2: .*a spreadsheet's error"),
        ("col,row\nNaN,4\n8,3", "line 2: .*'NaN' is not a number"),
        ("ee\nX:ea", "line 2: move 2 is O's, not X's"),
        ("ee 1-0 ea", "'ea' comes after the game's result"),
        ("ee 1-0\nO wins", "line 2: the game has two results"),
        (" ".join(map(State.move_name, random_game(1)[1])) + "\ndraw", "line 2: .*the moves give"),
        *(
            (text, r"letters \(ef fc\), as row col")
            for text in ("5-5 5-3", "E5 F6", "9/9/9/9/4X4/9/9/9/9 O 5")
        ),
    ],
    ids=lambda value: value[:20],
)
def test_a_line_that_may_hold_moves_is_never_skipped(text, message):
    with pytest.raises(InputError, match=message):
        parse_games(text)


@pytest.mark.parametrize("rule", ["+ + + + + + + + + + +", "+++++++++++", "---+---+---", "+"])
@pytest.mark.parametrize("bar", "|+")
def test_a_diagram_may_be_ruled_with_plus_signs(rule, bar):
    text = DIAGRAM.replace("------+-------+------", rule).replace("|", bar)
    assert State.from_notation(text) == POSITION


SPELLINGS = {
    "": State.move_name,
    "row,col\n": lambda action: "{} {}".format(*divmod(action, 9)),
    "(col, row)\n": lambda action: "({1}, {0})".format(*divmod(action, 9)),
}


@given(st.integers(0, 10**6), st.sampled_from(sorted(SPELLINGS)), st.integers(0, 10**6))
def test_a_decorated_game_reads_as_the_plain_one(seed, heading, style):
    (*_, end), actions = random_game(seed)
    pick = random.Random(style).choice
    text = pick(["", "Ann against Bob\n", '[Event "2024"]\n', "Game 7, 2024-05-01\n"]) + heading
    for ply, action in enumerate(actions):
        side = "XO"[ply % 2]
        text += pick(["", f"{ply // 2 + 1}. ", f"{ply + 1}) ", f"{ply // 2 + 1}... "])
        text += pick(["", "", f"{side}:", f"{side.lower()}: ", f"{side} "])
        text += pick([str, str.upper])(SPELLINGS[heading](action)) + pick(["", "", "!", "??", "+"])
        text += pick([" ", ", ", "\n", "\r\n\r\n", " {ee 4 4} ", " (a bad idea) ", " # be\n"])
        text += pick(["", "", "", "\nwhat a move\n"])
    text += pick(["", {0: "1-0", 1: "O wins", None: "1/2-1/2"}[end.winner]])
    assert parse_games(text) == [GameRecord(State(), tuple(actions), end.winner)]
