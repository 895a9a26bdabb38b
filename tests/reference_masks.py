"""What is masked in a text without markup, in plain Python over strings and regular expressions."""

import re

_LETTER = "A-Za-zÀ-ÖØ-öø-\u052f"
_NAME = re.compile(f"[{_LETTER}0-9._%+'=-]*$")
_ENDING = "(?ai:com|cn|net|org|edu|gov)"
_DOMAINS = [
    re.compile(rf"(?:[{_LETTER}0-9_-]+\.)+[{_LETTER}]{{2,}}"),
    re.compile(f"(?:[{_LETTER}0-9_-]+[.。])+{_ENDING}(?![{_LETTER}])"),
]
_GROUP = re.compile(r"([./]|[ ()\[\]-]{1,3})([0-9]+)")
_DATE = re.compile(r"(19|20)[0-9]{2}[-./][0-9]{1,2}(?![0-9])")
_FIGURE_GOES_ON = re.compile("[-./:,][0-9]|[%年月日号號点點时時分元块塊万萬亿億]")
_CUE = re.compile(
    f"(电话|電話|传真|傳真|热线|熱線|致电|致電|拨打|撥打|手机号|手機號|卡号|卡號|账号|帐号|帳號|"
    f"(?<![{_LETTER}])(?ai:tel|telephone|phone|fax|call|card))"
    f"([ :.(+#/,、号號码碼是为為或]|(?<![{_LETTER}])(?ai:number|no|is|or)|[0-9]{{7,}}+){{0,12}}$"
)
_CARDS = r"4 4 4 (3|4|4 [1-4])"
_IDS = r"6 (8|4 4|4 2 2) [34]|3 3 8 [34]|6 1[12]"


def _plain(char):
    if "！" <= char <= "～":
        return chr(ord(char) - 0xFEE0)
    for look_alikes, plain in (
        ("[\0- \xa0\u2000-\u200a\u202f\u205f\u3000]", " "),
        ("[\u2010-\u2015\u2212]", "-"),
        ("·", "."),
    ):
        if re.match(look_alikes, char):
            return plain
    return char


def mask(text):
    """With a zero for each byte of a number and spaces for an address; None if there is neither."""
    view, out, done, found = "".join(map(_plain, text)), list(text), 0, False
    for match in list(re.finditer("@|[0-9]+", view)):
        if (at := match.start()) < done:
            continue
        if match[0] == "@":
            (start, stop), filler = _address(view, at), " "
        else:
            before = "".join(map(_plain, "".join(out[:at])))  # a wide digit became three zeros
            stop = _number(before + view[at:], len(before))
            start, stop, filler = at, stop and stop - len(before) + at, "0"
        if stop and not re.fullmatch("[0-9]+", text[start:stop]):
            out[start:stop] = [filler * len(char.encode()) for char in out[start:stop]]
            view = view[:start] + filler * (stop - start) + view[stop:]
            done, found = stop, True
    return "".join(out) if found else None


def _address(view, at):
    start = _NAME.search(view[:at]).start()
    stop = max(found.end() if (found := domain.match(view, at + 1)) else 0 for domain in _DOMAINS)
    return (start, stop) if start < at or re.search(f"[.。]{_ENDING}$", view[:stop]) else (0, 0)


def _kind(gap):
    if gap in (".", "/"):
        return "point" if gap == "." else "slash"
    if gap.strip(" -"):
        return "bracket"
    return "dash" if "-" in gap and not re.fullmatch(" .*-", gap) else "blank"


def _number(view, start):
    if _DATE.match(view, start):
        return 0
    groups, gaps, before = [re.match("[0-9]+", view[start:])[0]], [], view[:start]
    end = start + len(groups[0])
    stop, n_digits = end * (len(groups[0]) >= 7), len(groups[0])
    while len(groups) < 8 and (more := _GROUP.match(view, end)):
        groups, gaps, end = [*groups, more[2]], [*gaps, _kind(more[1])], more.end()
        after_code = gaps[0] == "bracket" or (gaps[0] != "point" and before.endswith("+"))
        if "point" in gaps and set(gaps[after_code:]) != {"point"}:
            break
        ends_row = _DATE.match(view, more.start(2)) or (stop and _FIGURE_GOES_ON.match(view, end))
        if len("".join(groups)) > 20 or (gaps[-1] == "blank" and ends_row):
            break
        if _is_number(before, groups, gaps, view[end:]):
            stop, n_digits = end, len("".join(groups))
    if not stop:
        return 0
    if n_digits == 17 and (x := re.match(f"[ -]?[xX]([{_LETTER}0-9])?", view[stop:])):
        stop += 0 if x[1] else x.end()
    else:
        stop += re.match(f"(-(?!{_DATE.pattern})[0-9]+)*", view[stop:]).end()
    price = re.search("[$¥￥€£￡]$", before) or re.match("[元円€](?![旦宵月])", view[stop:])
    return 0 if price and not _CUE.search(before) else stop


def luhn(digits):
    doubled = "".join(str(int(digit) * 2) for digit in digits[-2::-2])
    return sum(map(int, doubled + digits[::-2])) % 10 == 0


def _is_number(before, groups, gaps, after):
    digits, sizes, first, last = "".join(groups), list(map(len, groups)), groups[0], groups[-1]
    n, shape, values = len(digits), " ".join(map(str, sizes)), [int(g[:9]) for g in groups]
    spaced = "blank" in gaps and "bracket" not in gaps
    padded = any(re.match("0.", group) for group in groups[len(first) == 4 :])
    ending = "0" if spaced and (first, n) != ("400", 10) else "00"
    if n < 7 or gaps == ["point"]:
        return False

    left, right = re.search("([0-9]*) {0,3}$", before), _GROUP.match(after)
    free = right and _kind(right[1]) == "blank" and not _FIGURE_GOES_ON.match(after, right.end())
    on_left = spaced and len(left[1]) == len(first)
    on_right = bool(free) and len(right[2]) == len(last)
    beside = on_left + (spaced and on_right)

    def is_phone_sized(n):
        rest = n - len(last)
        return n <= 15 and rest < (11 if sizes[-2] >= 4 else 13)

    if shape == "4 4 4 4 4" and on_right:
        return False
    hours_or_date = n <= 8 and len(groups) >= 3 and len(first) <= 2
    if (
        _CUE.search(before)
        and not hours_or_date
        and (re.fullmatch(_CARDS, shape) or is_phone_sized(n))
    ):
        return True
    if not padded and all(g.endswith(ending) for g in groups):
        return False
    if "slash" in gaps and not (shape == "3 4 4" and "13" <= first < "2"):
        return False
    if re.fullmatch(_IDS, shape) or (shape in ("4 6 4", "4 6 5", "6 13") and not beside):
        return True
    if re.fullmatch(_CARDS, shape):
        issued = "2200" <= first < "7000"
        alike = max(values) <= (1.25 if issued else 4) * min(values)
        if padded or (issued and luhn(digits) and not on_left) or not (alike or beside):
            return True
    mobile = re.fullmatch("1[3-9].{9}", digits) and min(sizes) >= 3 and sorted(sizes) != [5, 6]
    if mobile and beside <= (shape == "3 4 4"):
        return True
    if "slash" in gaps:
        return False
    if re.search("[0-9][-./:,]$", before) and (len(first) <= 2 or gaps[0] == "blank" or n <= 8):
        return False

    if re.fullmatch("00(?!0*$).{1,3}", first):
        abroad = n >= 12 and is_phone_sized(n - 2)
    elif before.endswith("+"):
        abroad = n >= 10 and is_phone_sized(n)
    else:
        abroad = values[0] == 86 and 12 <= n <= 14 and len(last) >= 4
    code = "0.{1,4}" if gaps[0] in ("dash", "bracket") else "0.{2,4}"
    area = re.fullmatch(code, first) and 9 <= n <= 12 and n - len(first) >= 6 and min(sizes[1:]) > 2
    draw = values[-1] == max(values) <= 36
    ten = (
        shape == "3 3 4"
        or (shape == "1 3 3 4" and first == "1")
        or (shape in ("3 4 3", "4 3 3") and first[:3] in ("400", "800"))
        or (shape == "2 2 2 2 2" and first[0] == "0" and len(set(gaps)) == 1 and not draw)
        or (shape == "3 4 4" and gaps[0] == "bracket")
    )
    is_year = [bool(re.fullmatch("1...|20..", group)) for group in groups]
    falls = values[1] < values[0] and not (first[-1] == last[-1] == "0")
    local = shape in ("3 4", "4 4") and gaps == ["dash"] and first[0] != "0" and not is_year[0]
    if len(groups) == 2:
        serial = max(sizes) >= 7
    else:
        serial = shape == "3 2 4" or any(
            s > 3 and not y for s, y in zip(sizes, is_year, strict=True)
        )
    return bool(
        abroad
        or area
        or (ten and not beside)
        or (local and (last[0] == "0" or falls))
        or (serial and n >= 9 and set(gaps) == {"dash"})
    )
