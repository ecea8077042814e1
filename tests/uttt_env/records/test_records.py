import contextlib
import itertools
import json
import tracemalloc
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.helpers import DATA, EXAMPLE, RULE_SETS, random_game
from uttt_env import InputError, State
from uttt_env.records import GameRecord, RecordWriter, read_records
from uttt_env.records.json_line import MAX_LINE, format_line, parse_line

SAMPLE = DATA / "records" / "version1.jsonl"
FIELDS = json.loads(SAMPLE.read_text().splitlines()[0])


def played(seed, rules="standard"):
    states, actions = random_game(seed, rules)
    return GameRecord(states[0], tuple(actions), states[-1].winner)


def typed(record, between=" "):
    return between.join(map(State.move_name, record.actions))


@pytest.fixture
def path(tmp_path):
    return tmp_path / "games.jsonl"


def write(path, *records):
    with RecordWriter(path) as writer:
        for record in records:
            writer.write(record)


def test_the_saved_sample_of_version_1_opens():
    whole, forfeit = read_records(SAMPLE)
    assert (len(whole.actions), whole.winner, whole.opening) == (48, 1, 2)
    assert (whole.players[0], whole.details) == ("mcts:simulations=800", {"number": 1})
    assert forfeit.start == State.from_notation(EXAMPLE, "most_boards")
    assert (forfeit.ending, forfeit.note) == ("timeout", "no answer in 1 s")


def test_records_come_back_as_written(path):
    records = [played(seed, rules) for seed, rules in enumerate(RULE_SETS)]
    records.append(replace(played(4), players=("é\n\u2028", "py:factory=os.abort"), opening=3))
    write(path, *records[:2])
    write(path, *records[2:])
    assert list(read_records(path)) == records


def test_a_game_is_on_disk_before_the_writer_is_closed(path):
    with RecordWriter(path) as writer:
        writer.write(played(0))
        assert list(read_records(path)) == [played(0)]


def test_a_file_cut_anywhere_keeps_its_whole_games_and_can_be_continued(path, caplog):
    first, second = format_line(played(0)), format_line(replace(played(1), details={"a": {}}))
    for length in [*range(1, 14), 200, len(second) - 3, len(second) - 2]:
        path.write_text(first + second[:length])
        assert list(read_records(path)) == [played(0)]
        write(path, played(2))
        assert list(read_records(path)) == [played(0), played(2)]
    assert "line 2: skipped a record that was cut short" in caplog.text


def test_a_whole_last_line_without_its_line_break_is_kept(path):
    path.write_text(format_line(played(0)).rstrip())
    write(path, played(1))
    assert list(read_records(path)) == [played(0), played(1)]


@pytest.mark.parametrize(
    "content",
    [
        b"my notes",
        b"# my notes\n",
        b"ee ea\n",
        b'{\n "theme": "dark"\n}\n',
        b'{"version":1,"theme":"dark"}',
        b'{"version":1,\n"theme":"dark"',
        b"int main() {}\n",
        b"my notes\n" + SAMPLE.read_bytes(),
        SAMPLE.read_bytes() + b'{"loss":0.5}\n',
        b"\x89PNG\r\n\x81}",
        SAMPLE.read_text().encode("utf-16"),
        SAMPLE.read_text().encode("utf-16-be"),
    ],
    ids=lambda content: repr(content[:12]),
)
def test_the_writer_leaves_other_files_alone(path, content):
    path.write_bytes(content)
    with pytest.raises(InputError, match="not a UTF-8 file of game records"):
        RecordWriter(path)
    assert path.read_bytes() == content


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "cp1252"])
def test_an_edited_file_keeps_its_accents_and_can_be_added_to(path, encoding):
    line = json.dumps(FIELDS | {"players": ["café", "Zoë"]}, ensure_ascii=False)
    path.write_text(f"# my games\n\n{line}\n# the end", encoding, newline="\r\n")
    write(path, played(0))
    edited, added = read_records(path)
    assert (edited.players, added) == (("café", "Zoë"), played(0))


def test_a_first_record_that_was_cut_short_is_dropped(path):
    path.write_text(format_line(played(0))[:50])
    write(path, played(1))
    assert list(read_records(path)) == [played(1)]


def test_files_joined_with_their_byte_order_marks_read_as_one(path):
    path.write_bytes(format_line(played(0)).encode("utf-8-sig") * 2)
    assert list(read_records(path)) == [played(0)] * 2


def test_details_that_json_cannot_hold_are_refused(path):
    with pytest.raises(InputError, match="only what JSON can"):
        write(path, replace(played(0), details={"a": {1}}))
    assert not path.read_bytes()


def test_games_before_a_bad_line_are_read_first(path):
    path.write_text(format_line(played(0)) + "\n" + '{"version":1,"moves":["ee","aa"]}\n')
    games = read_records(path)
    assert next(games) == played(0)
    with pytest.raises(InputError, match="line 3: move 2 'aa' is not legal: O must play in board"):
        next(games)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"version": 2, "new": 1}, "record version 2 is unknown"),
        ({"winer": 1}, "did you mean 'winner'"),
        ({"moves": None, "movs": []}, "did you mean 'moves'"),
        ({"moves": None}, "the record has no 'moves'"),
        ({"opening": True}, "'opening' must be a count of moves, not True"),
        ({"\ud800": 1}, "unknown key"),
        ({"winner": None}, "'winner' is null, but the moves give 1"),
        ({"moves": [40]}, "'moves' must be a list of moves in notation"),
        ({"opening": 99}, "'opening' is 99, but there are 48 moves"),
        ({"ending": "resigned"}, "unknown ending"),
        ({"game": "chess"}, "unknown game"),
        ({"seconds": [float("nan")]}, "'seconds' must be a list of times"),
        ({"note": "a" * MAX_LINE}, "longer than the limit"),
    ],
)
def test_a_bad_field_is_named(path, change, message):
    path.write_text(json.dumps(FIELDS | change) + "\n")
    with pytest.raises(InputError, match=f"line 1: .*{message}"):
        list(read_records(path))


def test_records_pasted_with_a_fence_and_a_remark_read_the_same(path):
    path.write_text(f"```jsonl\n// my games\n{format_line(played(0))}```")
    assert list(read_records(path)) == [played(0)]


def test_a_json_array_is_not_taken_for_typed_moves(path):
    path.write_text(json.dumps([FIELDS], indent=2))
    with pytest.raises(InputError, match="line 1: each line must hold one whole JSON object"):
        list(read_records(path))


def test_deep_nesting_is_refused():
    with pytest.raises(InputError, match="nested too deeply"):
        parse_line('{"details":' + "[" * 200_000)


def test_a_missing_file_is_named(path):
    with pytest.raises(InputError, match="jsonl: No such file"):
        list(read_records(path))


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-be"])
@pytest.mark.parametrize("text", [format_line(played(0)), typed(played(0), "\n")])
def test_files_saved_on_windows_read_the_same(path, encoding, text):
    path.write_text(f"\n{text}\n", encoding, newline="\r\n")
    assert list(read_records(path)) == [played(0)]


@pytest.mark.parametrize(
    "text",
    ["ee ea ae", "EE,EA;Ae", "# a game\n1. ee ea\n\n2.ae # good", '["ee", "ea", "ae"]'],
)
def test_a_typed_list_may_be_laid_out_freely(path, text):
    path.write_text(text)
    (record,) = read_records(path, rules="backend")
    assert (typed(record), record.start.rules) == ("ee ea ae", "backend")
    assert record.ending == "abandoned"


def test_a_typed_game_ends_with_its_line(path):
    path.write_text(f"{typed(played(0))}\n{typed(played(1))}\n{typed(played(1))} aa")
    games = read_records(path)
    assert [next(games), next(games)] == [played(0), played(1)]
    with pytest.raises(InputError, match="line 3: move 49 'aa' is not legal: the game is over"):
        next(games)


@given(
    st.sampled_from(sorted(FIELDS)),
    st.recursive(st.none() | st.integers() | st.floats() | st.text(), st.lists, max_leaves=3),
)
def test_any_field_gives_a_record_that_can_be_saved_again_or_a_clear_error(key, value):
    with contextlib.suppress(InputError):
        record = parse_line(json.dumps(FIELDS | {key: value}))
        assert parse_line(format_line(record)).actions == record.actions


@pytest.mark.parametrize("game", [format_line(played(0)), typed(played(0)) + "\n"], ids=range(2))
def test_a_file_is_read_in_memory_that_does_not_grow_with_it(path, game):
    path.write_text((game + ("#" + "-" * 100_000 + "\n") * 2) * 3 + "\n" + game * 100_000)
    tracemalloc.start()
    assert len(list(itertools.islice(read_records(path), 300))) == 300
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 12e6 < path.stat().st_size
