"""Mask card numbers, API keys and passwords, so that they never reach long-term storage.

Masking cannot be undone, so code, placeholders and talk about passwords are told from the secrets themselves.
Every pattern starts at a word boundary and looks a bounded way ahead, which keeps the time linear.
"""

import re

from threadkeep.memory_store.text.cards import CARD, mask_cards

KEY = "[secret key]"
PASSWORD = "[password]"
MASKS = (CARD, KEY, PASSWORD)

_KNOWN_KEYS = re.compile(
    r"""
    -----BEGIN[A-Z ]{0,30}PRIVATE\ KEY[A-Z ]{0,10}-----
        (?:[A-Za-z0-9+/=\s\\:,]|-(?!-)){0,20000}+(?:-----END[A-Z ]{0,60}-----)?
    | (?<![A-Za-z0-9_-])(?:
        (?P<prefixed>(?:sk|rk|pk|gsk|xai|pplx|hf|gh[pousr]|github_pat|glpat|xox[abeprs]|xapp|npm|pypi|lsv2|whsec|shpat|tvly)
            [-_](?=[a-z_-]{0,40}[A-Z0-9])[A-Za-z0-9_-]{16,})
        | (?:AKIA|ASIA)[A-Z0-9]{16}
        | AIza[A-Za-z0-9_-]{30,}
        | (?:eyJ|SG\.)[A-Za-z0-9_-]{8,}+\.[A-Za-z0-9_-]{8,}+(?:\.[A-Za-z0-9_-]+)?
        | \d{8,10}:AA[A-Za-z0-9_-]{30,}
    )
    """,
    re.VERBOSE,
)
_URL_PASSWORD = re.compile(r"(://[^\s:/@]{0,100}:)([^\s/@\[]{1,200})(?=@)")

_PASSWORD_NAMES = (
    r"pass(?:word|code|phrase|wd)|pwd?|passwort|kennwort|geheimzahl"
    r"|mot de passe|contraseña|senha|wachtwoord|hasło|lösenord|şifre\w{0,3}|парол\w{1,2}"
)
_PIN_NAMES = r"pin(?:[ -]?(?:code|number))?|пин(?:-?код)?"
_KEY_NAMES = (
    r"(?:api|access|secret|private|licen[cs]e)[ _-]?(?:key|ключ|schlüssel)|secret|token|bearer"
    r"|cl[ée] (?:d')?api|clave|chave|ключ|токен"
)
_NAME = re.compile(
    rf"(?<![^\W_])(?:(?P<password>{_PASSWORD_NAMES})|(?P<pin>{_PIN_NAMES})|(?P<cvv>cv[vc]2?)|{_KEY_NAMES})(?![^\W_])"
    r"|(?P<unspaced>密码|密碼|口令|パスワード|暗証番号|비밀번호)|密钥|令牌|トークン|APIキー",
    re.IGNORECASE,
)
_CJK = r"\u3000-\u9fff\uac00-\ud7af，："
_OWNER = r"(?:for|of|to|on|at|für|von|de|du|pour|para|da|do|от|для|к|на)(?:[ ][^\s:=.?!,\[]{1,40}){1,4}?"
_IS = r"is(?:[ ]now)?|was|ist|lautet|est|es|è|é|jest|är|это"
_VALUE = re.compile(
    rf"""
    ["']?(?:[ ]{_OWNER})??
    (?: (?P<announced>[ ]{{0,9}}(?:=>|:=|={{1,3}}|[:：—–是为は는은]|-[ ])|['’]s[ ]|[ ](?:{_IS})(?::|(?=\s)))
      | (?<![ ])[ ]to(?=[ ])
    )\s{{0,9}}
    (?P<value>"[^"\n]{{1,200}}"|'[^'\n]{{1,200}}'|`[^`\n]{{1,200}}`|[“«][^”»\n]{{1,200}}[”»]|[^\s{_CJK}]{{1,500}})
    """,
    re.IGNORECASE | re.VERBOSE,
)
_NEXT_WORD = re.compile(rf"(?:[ ]|(?<=[{_CJK}]))(?P<value>[^\s:={_CJK}]{{1,500}})")
_CLAUSE_END = re.compile(rf"[.,;)!\n{_CJK}]|$|[ ](?:and|but|so|und|et|y|e|и|а|но)\b")
_SHORTEST_KEY = 12
_SHORTEST_PASSWORD = 6
_SHORTEST_PIN = 4
_QUOTES = "\"'`“”«»"
# What people say about a password, as opposed to the password.
_DESCRIPTIONS = re.compile(
    r"""
    [^\W\d]+(?:ed|ing|able|ible|less)|[a-z]+(?:ful|ous|ive)|[a-z]+-(?:[a-z]+(?:ed|ive)|only|free|time|use|proof|safe)
    |\d+\+?-?(?:char(?:acter)?|digit|letter|word|bit|byte|day)s?(?:-long)?
    |wrong|right|(?:in)?correct|(?:in)?valid|weak(?:er)?|strong(?:er)?|long(?:er)?|short(?:er)?|(?:in)?secure|(?:un)?safe
    |fine|ok(?:ay)?|lost|gone|empty|blank|old|new|stolen|forgotten|reset|set|unset|simple|easy|hard|bad|good|better|best
    |secret|private|public|optional|mandatory|(?:un)?necessary|temporary|permanent|different|same|identical|similar
    |unique|random|complex|common|important|essential|confidential|personal|hidden|shown|(?:un)?known|broken|due|ready
    |numeric|alphanumeric|(?:lower|upper|plain)-?(?:case|text)|enough|here|there|below|above|inside|elsewhere|mine|yours
    |what|that|this|not|help|yes|true|false|str|string|text|bytes|bool(?:ean)?|int|any|none|null|nil|undefined|secretstr
    |sha-?\d+|md5|[bs]crypt|argon2\w*|pbkdf2\w*|aes-?\d+|base64|utf-?8|oauth2|wpa\d(?:-\w+)?|2fa|1password
    |falsch|(?:un)?sicher|weg|abgelaufen|(?:un)?gültig|richtig|korrekt|leer|erforderlich|schwach
    |(?:in)?correct[aoe]|(?:in)?segur[ao]|obligatori[ao]|débil|faible|obligatoire|expiré|invalide|requis|errada|fraca
    |(?:не)?верный|(?:не)?правильный|слабый|сложный|простой|устарел|обязателен|verlopen|onjuist|fout
    """,
    re.IGNORECASE | re.VERBOSE,
)
# What stands in for a secret: $DB_PASS, {{ secret }}, <password>, %s, ****, your-api-key-here.
_PLACEHOLDER = re.compile(
    r"\$(?:[A-Z][A-Z_]+\d?|[a-z_]+|\d)|\$?\{.*\}|\$?\{\{?|\$\(.*|<.*>|<[a-z]+|%(?:\(\w+\))?s|%\w+%|[*•.]+|[xX]{3,}"
    r"|(?i:your[_ -].*|.*[_ -]here)"
)
_CALL = re.compile(r"[A-Za-z_][\w.]{1,80}+\((?:\n|[^\n]{0,200}\)(?![\w!@#$%^&*]))")
# A path, or a lookup such as settings.db_password.
_EXPRESSION = re.compile(
    r"[~.]?(?:/[a-z_.-]++){2}[\w./-]*+"
    r"|(?:self|this|os|process|env|settings|config|args|req|request|form|data|user)(?:\.[A-Za-z_]\w*)+"
)
_NAMES_A_SECRET = re.compile(
    r"(?:[a-z_.]*[_.])?(?i:pass(?:word|wd|phrase)?|pwd?|secret|hash|input)(?:_[a-z_]+)?"
    r"|[a-z]+Password|[A-Z_]+_PASS(?:WORD)?"
)
# Words joined as in a program, such as pk_orders_2024 or OPENAI_API_KEY_2. A real key has no such words.
_JOINED_WORDS = re.compile(
    r"[a-z]++\d{0,2}(?:[_.-](?:[a-z]++\d{0,2}|\d{1,4}))++|[A-Z]++\d{0,2}(?:_(?:[A-Z]++\d{0,2}|\d{1,4}))++"
    r"|[a-z]++(?:_?[A-Z][a-z]{2,}+){2,}+\d{0,2}"
)
_NEARBY_CHARS = 80
# In India a "PIN code" of six digits is the postal code.
_POSTAL_CODE = re.compile(r"[1-8]\d{5}")
_ADDRESS = re.compile(
    r"(?i:\b(?:pincode|address|ship\w*|deliver\w*|post\w*|zip|road|street|nagar|city|district|area|live|india)\b)"
    r"|[A-Z][a-z]+ ?[,-] (?i:pin)"
)
_LOCKED_THING = re.compile(r"\b(?:card|bank\w*|atm|upi|sim|phone|door|gate|(?:un)?lock\w*|log ?in|safe|app)\b", re.I)


def mask_secrets(text: str) -> str:
    """Return the text with each secret replaced by a label such as "[password]". Masking twice changes nothing."""
    text = _KNOWN_KEYS.sub(_mask_known_key, text)
    text = _URL_PASSWORD.sub(_mask_url_password, text)
    return _mask_named_values(mask_cards(text))


def _mask_known_key(key: re.Match[str]) -> str:
    return key[0] if key["prefixed"] and _JOINED_WORDS.fullmatch(key[0]) else KEY


def _mask_url_password(url: re.Match[str]) -> str:
    is_example = _PLACEHOLDER.fullmatch(url[2]) or url[2].lower() in ("password", "pass")
    return url[0] if is_example else url[1] + PASSWORD


def _mask_named_values(text: str) -> str:
    kept, done = [], 0
    for name in _NAME.finditer(text):
        if name.start() < done or text.startswith(MASKS, max(name.start() - 1, 0)):
            continue
        if span := _secret_after(name):
            kept += [text[done : span[0]], PASSWORD if name.lastgroup else KEY]  # only the names of keys have no group
            done = span[1]
    return "".join(kept) + text[done:]


def _secret_after(name: re.Match[str]) -> tuple[int, int] | None:
    """Where the secret that follows this name starts and ends, if one does."""
    text = name.string
    for match in filter(None, (_VALUE.match(text, name.end()), _NEXT_WORD.match(text, name.end()))):
        value = match["value"].rstrip(".,;?)")
        span = match.start("value"), match.start("value") + len(value)
        if text.startswith(MASKS, span[0]) or "[" in value:
            return None
        if _stands_for_a_secret(value) or _CALL.match(text, span[0]):
            continue
        if name["pin"] or name["cvv"]:
            is_secret = _is_pin(name, value.strip(_QUOTES + "!"))
        elif name["password"] or name["unspaced"]:
            is_secret = _is_password(match, value)
        else:
            is_secret = _looks_random(value, _SHORTEST_KEY) and not _JOINED_WORDS.fullmatch(value.strip(_QUOTES))
        if is_secret:
            return span
    return None


def _stands_for_a_secret(value: str) -> bool:
    if value.startswith(tuple(_QUOTES)):
        # In input("Password: ") the quotation mark closes a string.
        return value[1:2] in ("", " ", ")", ",") or bool(_PLACEHOLDER.fullmatch(value.strip(_QUOTES)))
    return bool(_PLACEHOLDER.fullmatch(value) or _EXPRESSION.fullmatch(value))


def _is_pin(name: re.Match[str], value: str) -> bool:
    """Mostly digits: a pin is also a badge, a place on a map and a leg of a chip."""
    if name["cvv"]:
        return value.isdigit() and len(value) in (3, 4)
    if _POSTAL_CODE.fullmatch(value):
        nearby = name.string[max(name.start() - _NEARBY_CHARS, 0) : name.end() + _NEARBY_CHARS]
        return bool(_LOCKED_THING.search(nearby)) or not _ADDRESS.search(nearby)
    return sum(map(str.isdigit, value)) >= _SHORTEST_PIN and value.replace("-", "").isalnum()


def _is_password(match: re.Match[str], value: str) -> bool:
    """A word that looks like a password, or any word that is announced as one and ends its clause."""
    if len(value) < 3 or _DESCRIPTIONS.fullmatch(value.rstrip("!")):
        return False
    if _looks_random(value, _SHORTEST_PASSWORD) or (match.re is _VALUE and value[0] in _QUOTES):
        return True
    end = match.start("value") + len(value)
    ends_clause = bool(_CLAUSE_END.match(match.string, end))
    if value.isdigit():
        return len(value) >= _SHORTEST_PIN or ends_clause
    announced = match.groupdict().get("announced") or ""
    if "=" in announced or ":" in announced:
        is_argument = "=" in announced and match.string.startswith(")", end)
        if is_argument or _NAMES_A_SECRET.fullmatch(value.rstrip(":")):  # a variable, as in connect(password=password)
            return False
    return "=" in announced or (bool(announced) and ends_clause)


def _looks_random(word: str, shortest: int) -> bool:
    mixed = re.search(r"[^\W\d_]", word) and re.search(r"\d|[!@#$%^&*]\w", word)
    return len(word) >= shortest and bool(mixed) and "://" not in word
