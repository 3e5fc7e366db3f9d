from pathlib import Path

from tests.released.surface import surface


def test_every_released_flag_argument_and_json_key_is_still_there():
    files = list(Path(__file__).parent.glob("*.txt"))
    released = {line for file in files for line in file.read_text().splitlines()}
    assert len(released) > 500
    assert sorted(released - surface()) == []
