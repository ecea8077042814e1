import pytest

from tests.helpers import DATA, ROOT
from uttt_env import InputError
from uttt_env.files import decode, read_text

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


@pytest.mark.parametrize(
    ("encoding", "words"),
    [
        *((name, WESTERN + OTHERS) for name in ("utf-8", "utf-8-sig", "utf-16", "utf-32")),
        ("cp1252", WESTERN),
        # With no mark, a line that is mostly symbols leaves the byte order in doubt.
        *((unmarked, WESTERN[:6]) for unmarked in ("utf-16-le", "utf-16-be")),
    ],
)
def test_short_files_decode_to_what_was_typed(encoding, words):
    for word in words:
        for text in (file.replace("@", word) + end for file in SHORT_FILES for end in ("", "\n")):
            assert decode(text.encode(encoding), "file") == text


@pytest.mark.parametrize("data", [b"seed: 1 # \x81\x8d\n", "seed: 1\n".encode("utf-16")[:-1]])
def test_bytes_that_are_no_text_get_an_error(data):
    with pytest.raises(InputError, match="file: not text in UTF-8, UTF-16 or Windows-1252"):
        decode(data, "file")


def test_a_file_may_be_empty_but_not_over_its_limit(tmp_path):
    (path := tmp_path / "file").touch()
    assert read_text(path, 3) == ""
    path.write_text("four")
    with pytest.raises(InputError, match="larger than the limit of 3 bytes"):
        read_text(path, 3)
