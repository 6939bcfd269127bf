"""Messages that say yes, no or cancel, and nothing else."""

import re

_YES = (
    "yes|y|yeah|yep|yup|sure|ok|okay|correct|confirm|confirmed|i confirm|go ahead|do it"
    "|of course|absolutely|please do|ja|oui|sí|si|sim|sì|да|はい|是"
)
_NO = "no|n|nope|nah|not now|don't|do not|don't do it|nein|non|não|nao|nee|нет|いいえ|不"
_CANCEL = (
    "(?:(?:no|actually|i want to|i'd like to) )?"
    "(?:cancel|stop|abort|quit|never ?mind|forget)(?: (?:it|that|this|about it))?"
)
_POLITE = "please|thanks|thank you|bitte|danke|merci|por favor|gracias"
_LONGEST = 60  # characters


def is_yes(text: str) -> bool:
    return _says_only(_YES, text)


def is_no(text: str) -> bool:
    return _says_only(_NO, text)


def is_cancel(text: str) -> bool:
    return _says_only(_CANCEL, text)


def _says_only(phrases: str, text: str) -> bool:
    if len(text) > _LONGEST:
        return False
    said = " ".join(re.sub("[.,!。]", " ", text.replace("’", "'")).lower().split())
    pattern = f"(?:(?:{_POLITE}) )?(?:(?:{phrases}) ){{1,3}}(?:(?:{_POLITE}) )?"
    return re.fullmatch(pattern, f"{said} ") is not None
