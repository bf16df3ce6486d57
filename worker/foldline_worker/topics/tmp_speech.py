import re

_P = re.compile(
    r"(?:hi|hello|hey|there|thanks|thank you|very much|so much|ok|okay|great|bye|goodbye|good morning|how are you|你好|您好|谢谢|好的|再见|\W)*+",
    re.I,
)


def is_pleasantry(text: str) -> bool:
    return bool(_P.fullmatch(text))
