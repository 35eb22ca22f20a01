"""Tell card numbers from other long numbers."""

import re

CARD = "[card number]"

_LENGTHS = range(13, 20)
_DIGIT_GROUPS = re.compile(r"(?<![\dA-Za-z+])(?<!\d[.,])\d+(?:[ .\-\u00a0\u2009\u202f\u2013]\d+)*")
_LAYOUTS = {(4, 4, 4, 4), (4, 4, 4, 4, 3), (4, 6, 5), (4, 6, 4), (4, 4, 4, 3), (4, 4, 4, 1), (8, 8)}
_MOST_GROUPS = 5
# One number in ten passes the Luhn check, and every IMEI does. So its start and length must also be a card network's.
_ISSUED = re.compile(r"4\d{12}|3[0689]\d{12}|3[47]\d{13}|(?:2[2-7]|3[0-9]|[4-6]\d)\d{14,17}|(?:5[06-8]|6\d)\d{11,13}")
_LOOK_BACK = 60
_CARD_WORD = re.compile(r"card|visa|amex|karte|cart[ea]|tarjeta|cartão|kaart|kart[ay]|карт|卡|カード", re.IGNORECASE)
_OTHER_NUMBER = re.compile(
    r"""
    (?: (?<![^\W_])(?:
            imei\d?|imsi|iccid|meid|serial|s/n|order|tracking|parcel|shipment|invoice|ticket|booking|reference|ref
            |isbn|ean|upc|gtin|sku|barcode|policy|transaction|id|timestamp|seed
            |bestell|sendungs|serien|rechnungs|commande|suivi|pedido|ordine|заказа?|трек
        ) | 订单|单号|注文
    )
    (?:[\s_"'#№:=.-]|numbers?|nummer|no|nr|id|code|is|was|ist|est|es|номер|番号|[号是为は：]){0,8}\Z
    """,
    re.IGNORECASE | re.VERBOSE,
)


def mask_cards(text: str) -> str:
    return _DIGIT_GROUPS.sub(_mask_run, text)


def _mask_run(run: re.Match[str]) -> str:
    """Mask the cards in a run of digit groups, which may go on into an expiry date or a second card."""
    if len(run[0]) < _LENGTHS.start or re.fullmatch(r"\d+\.\d+", run[0]):
        return run[0]
    before = run.string[max(run.start() - _LOOK_BACK, 0) : run.start()].rpartition(CARD)[2]
    has_other_name = bool(_OTHER_NUMBER.search(before)) and not _CARD_WORD.search(before[-_LOOK_BACK // 3 :])
    parts = re.split(r"(\D)", run[0])  # groups, with the separators between them
    kept, start = [], 0
    while start < len(parts):
        groups = parts[start : start + 2 * _MOST_GROUPS : 2]
        count = next((n for n in range(len(groups), 0, -1) if _is_card(groups[:n])), 0)
        end = start + 2 * max(count, 1)
        if count and not (has_other_name and start == 0):
            kept += [CARD, *parts[end - 1 : end]]
        else:
            kept += parts[start:end]
        start = end
    return "".join(kept)


def _is_card(groups: list[str]) -> bool:
    layout = tuple(map(len, groups))
    if layout not in _LAYOUTS and not (len(layout) == 1 and layout[0] in _LENGTHS):
        return False
    digits = [int(digit) for digit in "".join(groups)]
    luhn = sum(digits[-1::-2]) + sum(sum(divmod(2 * digit, 10)) for digit in digits[-2::-2])
    return luhn % 10 == 0 and bool(_ISSUED.fullmatch("".join(map(str, digits))))
