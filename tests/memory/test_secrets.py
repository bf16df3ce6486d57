import pytest

from foldline_worker.summarizers.archives import close_topic
from tests.memory.talks import facts_of, fold, said, small_talk, step, text
from tests.talk import assistant

PASSWORD = "Tr0ub4dor99"


def test_secrets_are_masked_in_every_part_of_a_memory():
    key = "sk-" + "Zq7Lm2Xv9Rt4" * 4
    script = f"""
        U Please deploy the billing service with the key {key} today.
        C deploy {{"api_key": "{key}"}}
        R {{"id": "dep_4412", "token": "{key}"}}
        A The service was deployed with {key} as dep_4412.
        U Remember, my password is {PASSWORD}. Rotate the signing key {key} next.
        A I will rotate {key} tomorrow.
    """
    stored = repr([close_topic(fold(script), 1, 4, f"Deploy with {key}"), fold(script), facts_of(script)])
    assert "[secret]" in stored
    assert not any(part in stored for part in ("Zq7Lm2", PASSWORD))


@pytest.mark.parametrize(
    "named",
    [
        "The wifi password is {}.",
        "My password's {}",
        "Use {} as my password.",
        "Mi contraseña es {}.",
        "我的密码是{}。",
        "パスワードは{}です。",
    ],
)
def test_a_named_password_and_its_echoes_in_later_folds_are_masked(named):
    echoes = [
        *said(f"I typed {PASSWORD} and the router at 10.0.0.1 refused it."),
        *step("connect", f"joined with {PASSWORD}", line=f"join home {PASSWORD}"),
        assistant(f"You are online with {PASSWORD}."),
    ]
    memory = fold([*said(named.format(PASSWORD)), *small_talk(5), *echoes], chunk=2)
    assert PASSWORD not in repr(close_topic(memory, 1, 17, f"Joining with {PASSWORD}"))
    assert "I typed [secret] and the router at 10.0.0.1 refused it." in text(memory)


@pytest.mark.parametrize("chunk", [1, 10])
def test_the_answer_to_a_question_about_the_password_is_masked(chunk):
    assert PASSWORD not in repr(fold([assistant("What is your password?"), *said(PASSWORD)], chunk=chunk))


def test_a_short_pin_is_masked_where_it_comes_up_again_as_a_whole_word():
    assert "I used [secret] at desk 48215." in text(fold(said("The PIN is 4821.", "I used 4821 at desk 48215.")))


@pytest.mark.parametrize("words", ["Forgot password: nothing arrives by mail.", "这个密码是2019年设的。"])
def test_words_about_a_password_are_left_alone(words):
    assert words in text(fold(said(words)))
