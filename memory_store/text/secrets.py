"""Mask card numbers, API keys and passwords, so that they never reach long-term storage.

Every pattern starts at a word boundary and looks a bounded way ahead, which keeps the time linear.
"""

import re

CARD = "[card number]"
KEY = "[secret key]"
PASSWORD = "[password]"
MASKS = (CARD, KEY, PASSWORD)

_CARD_LENGTHS = range(13, 20)
_DIGIT_GROUPS = re.compile(r"(?<![\dA-Za-z+])(?<!\d[.,])\d+(?:[ .\-\u00a0\u2009\u202f\u2013]\d+)*")
_CARD_LAYOUTS = {(4, 4, 4, 4), (4, 4, 4, 4, 3), (4, 6, 5), (4, 6, 4), (4, 4, 4, 3), (4, 4, 4, 1), (8, 8)}

_KNOWN_KEYS = re.compile(
    r"""
    -----BEGIN[A-Z ]{0,30}PRIVATE\ KEY[A-Z ]{0,10}-----
        (?:[A-Za-z0-9+/=\s\\:,]|-(?!-)){0,20000}+(?:-----END[A-Z ]{0,60}-----)?
    | (?<![A-Za-z0-9_-])(?:
        (?:sk|rk|pk|gsk|xai|pplx|hf|gh[pousr]|github_pat|glpat|xox[abeprs]|xapp|npm|pypi|lsv2|whsec|shpat|tvly)
            [-_](?=[a-z_-]{0,40}[A-Z0-9])[A-Za-z0-9_-]{16,}
        | (?:AKIA|ASIA)[A-Z0-9]{16}
        | AIza[A-Za-z0-9_-]{30,}
        | (?:eyJ|SG\.)[A-Za-z0-9_-]{8,}+\.[A-Za-z0-9_-]{8,}+(?:\.[A-Za-z0-9_-]+)?
        | \d{8,10}:AA[A-Za-z0-9_-]{30,}
    )
    """,
    re.VERBOSE,
)
_URL_PASSWORD = re.compile(r"(://[^\s:/@]{0,100}:)[^\s/@\[]{1,200}(?=@)")

_PASSWORD_NAMES = (
    r"pass(?:word|code|phrase|wd)|pwd?|pin(?:[ -]?(?:code|number))?|cv[vc]2?|passwort|kennwort|geheimzahl"
    r"|mot de passe|contraseña|senha|wachtwoord|hasło|lösenord|şifre\w{0,3}|парол\w{1,2}|пин(?:-?код)?"
)
_KEY_NAMES = (
    r"(?:api|access|secret|private|licen[cs]e)[ _-]?(?:key|ключ|schlüssel)|secret|token|bearer"
    r"|cl[ée] (?:d')?api|clave|chave|ключ|токен"
)
_NAME = re.compile(
    rf"(?<![^\W_])(?:(?P<password>{_PASSWORD_NAMES})|{_KEY_NAMES})(?![^\W_])"
    r"|(?P<unspaced>密码|密碼|口令|パスワード|暗証番号|비밀번호)|密钥|令牌|トークン|APIキー",
    re.IGNORECASE,
)
_CJK = r"\u3000-\u9fff\uac00-\ud7af，："
_OWNER = r"(?:for|of|to|on|at|für|von|de|du|pour|para|da|do|от|для|к|на)(?:[ ][^\s:=.?!,\[]{1,40}){1,4}?"
_IS = r"is(?:[ ]now)?|was|ist|lautet|est|es|è|é|jest|är|это"
_VALUE = re.compile(
    rf"""
    ["']?(?:[ ]{_OWNER})??
    (?: (?P<announced>[ ]{{0,9}}(?:[:=：—–是为は는은]|-[ ])|['’]s[ ]|[ ](?:{_IS})(?::|(?=\s)))
      | (?<![ ])[ ]to(?=[ ])
    )\s{{0,9}}
    (?P<value>"[^"\n]{{1,200}}"|'[^'\n]{{1,200}}'|`[^`\n]{{1,200}}`|[“«][^”»\n]{{1,200}}[”»]|[^\s{_CJK}]{{1,500}})
    """,
    re.IGNORECASE | re.VERBOSE,
)
_NEXT_WORD = re.compile(rf"[ ]?(?P<value>[^\s:={_CJK}]{{1,500}})")
_CLAUSE_END = re.compile(rf"[.,;)!\n{_CJK}]|$|[ ](?:and|but|so|und|et|y|e|и|а|но)\b")
_SHORTEST_KEY = 12
_SHORTEST_PASSWORD = 6
# What people say about a password, as opposed to the password.
_DESCRIPTIONS = re.compile(
    r"\w+(?:ed|ing)|wrong|incorrect|invalid|correct|weak|strong|long|short|secure|safe|fine|ok(?:ay)?|lost|gone"
    r"|empty|blank|old|new|stolen|forgotten|reset|simple|easy|bad|good|secret|private|str|string|none|null"
    r"|falsch|sicher|weg|abgelaufen|incorrect[ao]|segur[ao]|faible|неверный|слабый",
    re.IGNORECASE,
)


def mask_secrets(text: str) -> str:
    """Return the text with each secret replaced by a label such as "[password]". Masking twice changes nothing."""
    text = _KNOWN_KEYS.sub(KEY, text)
    text = _URL_PASSWORD.sub(rf"\1{PASSWORD}", text)
    text = _DIGIT_GROUPS.sub(_mask_cards, text)
    return _mask_named_values(text)


def _mask_cards(run: re.Match[str]) -> str:
    """Mask the cards in a run of digit groups, which may go on into an expiry date or a second card."""
    if len(run[0]) < _CARD_LENGTHS.start or re.fullmatch(r"\d+\.\d+", run[0]):
        return run[0]
    parts = re.split(r"(\D)", run[0])
    kept, start = [], 0
    while start < len(parts):
        groups = parts[start : start + 10 : 2]
        count = next((n for n in range(len(groups), 0, -1) if _is_card(groups[:n])), 0)
        end = start + 2 * max(count, 1)
        kept += [CARD if count else parts[start], *parts[end - 1 : end]]
        start = end
    return "".join(kept)


def _is_card(groups: list[str]) -> bool:
    layout = tuple(map(len, groups))
    if layout not in _CARD_LAYOUTS and not (len(layout) == 1 and layout[0] in _CARD_LENGTHS):
        return False
    digits = [int(digit) for digit in "".join(groups)]
    luhn = sum(digits[-1::-2]) + sum(sum(divmod(2 * digit, 10)) for digit in digits[-2::-2])
    # Timestamps start with 1 and ISBNs with 9, and one in ten of them passes the Luhn check.
    return 2 <= digits[0] <= 6 and luhn % 10 == 0


def _mask_named_values(text: str) -> str:
    kept, done = [], 0
    for name in _NAME.finditer(text):
        if name.start() < done or text.startswith(MASKS, max(name.start() - 1, 0)):
            continue
        is_password = bool(name["password"] or name["unspaced"])
        if span := _value_after(text, name.end(), is_password):
            kept += [text[done : span[0]], PASSWORD if is_password else KEY]
            done = span[1]
    return "".join(kept) + text[done:]


def _value_after(text: str, start: int, is_password: bool) -> tuple[int, int] | None:
    """Find the secret that follows its name: a word that looks like one, or a plain word announced as a password."""
    for match in filter(None, (_VALUE.match(text, start), _NEXT_WORD.match(text, start))):
        value = match["value"].rstrip(".,;?)")
        span = match.start("value"), match.start("value") + len(value)
        if text.startswith(MASKS, span[0]) or "[" in value:
            return None
        if _looks_random(value, _SHORTEST_PASSWORD if is_password else _SHORTEST_KEY):
            return span
        if not is_password or len(value) < 3:
            continue
        if value.isdigit() or (match.re is _VALUE and value[0] in "\"'`“«"):
            return span
        stands_alone = _CLAUSE_END.match(text, span[1]) or "=" in match[0]
        if match.groupdict().get("announced") and stands_alone and not _DESCRIPTIONS.fullmatch(value.rstrip("!")):
            return span
    return None


def _looks_random(word: str, shortest: int) -> bool:
    mixed = re.search(r"[^\W\d_]", word) and re.search(r"\d|[!@#$%^&*]\w", word)
    return len(word) >= shortest and bool(mixed) and "://" not in word
