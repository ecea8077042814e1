import pytest

from tests.helpers import DATA, ROOT, python
from uttt_env import InputError
from uttt_env.files import NameTaken, OutputFile, read_text

SHORT_FILES = [
    "# @\nee",
    "# @\nseed: 1\n",
    "start_from: runs/@",
    "1. ee ea # @\r\n",
    '{"version":1,"moves":[],"players":["@","b"]}\n',
    "# @\n" + (ROOT / "configs" / "smoke.yaml").read_text(),
    (DATA / "records" / "version1.jsonl").read_text() * 20 + "# @",
]
WESTERN = ["plain", "café", "João", "Zoë", "ÅØÆ", "Müller ß", "“best” – ok…", "½×3 €", "a\xa0b"]
OTHERS = ["Łódź", "привет", "日本語", "λ ≥ 0.9", "😀"]


@pytest.fixture
def decode(tmp_path):
    def read_back(data):
        (tmp_path / "file").write_bytes(data)
        return read_text(tmp_path / "file", 2**24)

    return read_back


@pytest.mark.parametrize(
    ("encoding", "words"),
    [
        *((name, WESTERN + OTHERS) for name in ("utf-8", "utf-8-sig", "utf-16", "utf-32")),
        ("cp1252", WESTERN),
        # With no mark, a line that is mostly symbols leaves the byte order in doubt.
        *((unmarked, WESTERN[:6]) for unmarked in ("utf-16-le", "utf-16-be")),
    ],
)
def test_short_files_decode_to_what_was_typed(decode, encoding, words):
    for word in words:
        for text in (file.replace("@", word) + end for file in SHORT_FILES for end in ("", "\n")):
            assert decode(text.encode(encoding)) == text


@pytest.mark.parametrize("data", [b"seed: 1 # \x81\x8d\n", "seed: 1\n".encode("utf-16")[:-1]])
def test_bytes_that_are_no_text_get_an_error(decode, data):
    with pytest.raises(InputError, match="file: not text in UTF-8, UTF-16 or Windows-1252"):
        decode(data)


def test_a_file_may_be_empty_but_not_over_its_limit(tmp_path):
    (path := tmp_path / "file").touch()
    assert read_text(path, 3) == ""
    path.write_text("four")
    with pytest.raises(InputError, match="larger than the limit of 3 bytes"):
        read_text(path, 3)


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252", "utf-16"])
@pytest.mark.parametrize("plain", [2**20 - 1, 2**20 - 30, 2**21 + 5])
def test_an_accent_may_lie_anywhere_in_a_long_file(decode, encoding, plain):
    text = ("ee ea ae\n" * plain)[:plain] + "é, said João and Zoë in the café\n" * 3
    assert decode(text.encode(encoding)) == text


def test_a_file_that_appears_meanwhile_stays_and_the_result_gets_another_name(tmp_path):
    first, second, third = (OutputFile(tmp_path / "result.npz") for _ in range(3))
    first.write("first")
    first.write("first, again")
    for late, name in (second, "result-2.npz"), (third, "result-3.npz"):
        with pytest.raises(NameTaken, match=name):
            late.write(name)
    assert {file.name: file.read_text() for file in tmp_path.iterdir()} == {
        "result.npz": "first, again",
        "result-2.npz": "result-2.npz",
        "result-3.npz": "result-3.npz",
    }


def test_a_file_that_may_be_replaced_is_not_once_it_has_been_edited(tmp_path):
    (path := tmp_path / "table").write_text("old")
    out = OutputFile(path, may_exist=True)
    path.write_text("edited")
    with pytest.raises(NameTaken):
        out.write("new")
    assert (path.read_text(), out.path.read_text()) == ("edited", "new")


def test_what_a_killed_process_left_is_removed_but_not_what_a_live_one_writes(tmp_path):
    killed = "with OutputFile(sys.argv[1]).open(): os.kill(os.getpid(), 9)"
    python("-c", f"import os, sys\nfrom uttt_env.files import *\n{killed}", tmp_path / "result")
    assert list(tmp_path.iterdir())
    with OutputFile(tmp_path / "result").open() as file:
        OutputFile(tmp_path / "result")
        file.write(b"whole")
    assert {file.name: file.read_text() for file in tmp_path.iterdir()} == {"result": "whole"}
