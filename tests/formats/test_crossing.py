import pytest

from foldline_core.language.tokens import counter
from foldline_core.messages.conversion import read_message
from foldline_core.messages.costs import message_tokens
from tests.formats import provider_rules
from tests.formats.samples import assistant, calling, serve, text, tool, tool_result, user
from tests.strategies import FORMATS, PDF, PNG

IMAGE = {"type": "image_url", "image_url": {"url": f"data:image/png;base64,{PNG}", "detail": "auto"}}
FILE = {"type": "file", "file": {"filename": "file.pdf", "file_data": f"data:application/pdf;base64,{PDF}"}}


@pytest.mark.parametrize("format", FORMATS[1:])
def test_images_and_pdfs_cross_and_come_back(format):
    posted = [user([text("Look."), IMAGE, FILE])]
    assert serve(serve(posted, served_as=format).messages, format, "openai").messages == posted


@pytest.mark.parametrize("posted_as", ["openai", "anthropic"])
@pytest.mark.parametrize("served_as", FORMATS)
def test_a_blank_request_is_still_the_last_message(posted_as, served_as):
    served = serve([user("Hi."), assistant("Hello."), user("")], posted_as, served_as).messages
    assert [read_message(raw, served_as).role for raw in served] == ["user", "assistant", "user"]


def test_media_that_cannot_cross_is_named():
    sound = {"type": "input_audio", "input_audio": {"data": "UklG", "format": "wav"}}
    stored = {"type": "file", "file": {"file_id": "file-1", "filename": "lease.docx"}}
    served = serve([user([sound, stored])], served_as="anthropic").messages
    assert served == [user([text("[audio not shown]"), text("[file not shown: lease.docx]")])]


@pytest.mark.parametrize("size", [8, 2_000_000])
def test_an_image_of_unknown_dimensions_has_the_highest_cost_even_in_a_result(size):
    image = {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": "A" * size}}
    for content in ([image], [tool_result("a", [image])]):
        assert 4_784 < message_tokens(read_message(user(content), "anthropic"), counter()) < 4_794


def test_foreign_reasoning_is_dropped_and_a_speaker_is_kept():
    history = [user("Hi.") | {"name": "Ana"}, assistant("Hello.") | {"reasoning_content": "Hm."}]
    assert serve(history, served_as="anthropic").messages == [user([text("Ana:"), text("Hi.")]), assistant("Hello.")]


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ("", {}),
        ('{"n":1e15}', {"n": 1e15}),
        *((odd, {"arguments": odd}) for odd in ('{"cut', "[1]", '{"n":NaN}', '{"a":' * 5000)),
    ],
    ids=range(6),
)
def test_any_arguments_become_an_object_within_their_charge(arguments, expected):
    call = calling("a", arguments=arguments)
    served = serve([user("Go."), call, tool("a")], served_as="anthropic").messages[1]
    assert served["content"][0]["input"] == expected
    assert provider_rules.tokens("anthropic", [served]) <= message_tokens(read_message(call, "openai"), counter())
