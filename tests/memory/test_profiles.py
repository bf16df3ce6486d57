import pytest

from foldline_core.errors import InvalidError
from foldline_core.policy import Policy
from foldline_core.profiles import find_profile, load_profiles
from foldline_worker.summarizers.brief import Brief
from tests.memory.talks import fold


def test_four_profiles_ship_and_an_unknown_name_lists_them():
    with pytest.raises(InvalidError, match=r"no 'legal'\. Use one of coding, general, support, travel"):
        find_profile("legal")


def test_an_operator_adds_and_replaces_profiles_as_an_editor_saves_them(tmp_path):
    (tmp_path / "Legal.TOML").write_bytes('\ufefffocus = "保留条款"\r\n\r\ntrigger_rounds = 2\r\n'.encode())
    (tmp_path / "general.toml").write_text('focus = "Ours."')
    (tmp_path / "notes.txt").write_text("not a profile")
    legal = find_profile("LEGAL", tmp_path)
    assert (legal.focus, legal.trigger_rounds) == ("保留条款", 2)
    assert find_profile("general", tmp_path).focus == "Ours."
    assert find_profile("coding", tmp_path) == find_profile("coding")


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b'focus = "x"\nkeyword = ["a"]', "keyword: Extra inputs"),
        (b'focus = "x"\ntrigger_rounds = 0', "trigger_rounds"),
        (b"", "focus: Field required"),
        (b"focus = x", "not readable as UTF-8 TOML"),
        ('focus = "x"'.encode("utf-16"), "not readable as UTF-8 TOML"),
    ],
)
def test_a_bad_profile_is_named_with_its_fault(tmp_path, content, cause):
    (tmp_path / "legal.toml").write_bytes(content)
    with pytest.raises(InvalidError, match=rf"legal\.toml.*{cause}"):
        load_profiles(tmp_path)


def test_a_missing_folder_is_named(tmp_path):
    with pytest.raises(InvalidError, match="not a folder"):
        load_profiles(tmp_path / "nowhere")


def test_a_profiles_keywords_make_a_sentence_weigh_more():
    def weight(profile):
        (note,) = fold("U My blender stopped while under warranty.", Brief(Policy(), find_profile(profile))).notes
        return note.weight

    assert weight("support") > weight("general")
