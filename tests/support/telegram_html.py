"""Telegram's HTML parse mode, with the errors that its server gives."""
import dataclasses
import re

from .chat_platform import utf16_length

ENTITIES_MAX = 100
KINDS = {
    "a": "text_link", "b": "bold", "strong": "bold", "i": "italic",
    "em": "italic", "s": "strikethrough", "strike": "strikethrough",
    "del": "strikethrough", "u": "underline", "ins": "underline",
    "span": "spoiler", "tg-spoiler": "spoiler", "tg-emoji": "custom_emoji",
    "tg-time": "date_time", "pre": "pre", "code": "code",
    "blockquote": "blockquote"}
NAMED = {"lt": "<", "gt": ">", "amp": "&", "quot": '"'}
REFERENCE = r"&(lt|gt|amp|quot|#\d{1,6}|#x[0-9a-fA-F]{1,5});"
ATTRIBUTE = r"""([^\s=>/"']+)(?:\s*=\s*("[^"]*"|'[^']*'|[\w.-]+))?"""
START_TAG = re.compile(rf"<[^\s>]*((?:\s+{ATTRIBUTE})*)\s*>")
END_TAG = re.compile(r"</([^\s>]*)\s*>")
TOKEN = re.compile(r"<[^\s>]*|[^<]+")
ADDRESS = re.compile(r"(?i)tg:|(https?://)?[^\s/?#:]+\.[^\s/?#]+([/?#]|$)")


class Unparsable(Exception):
    pass


@dataclasses.dataclass
class Formatted:
    """flaws are what Telegram accepts, but does not show as it was meant."""
    text: str = ""
    entities: list = dataclasses.field(default_factory=list)
    flaws: list = dataclasses.field(default_factory=list)


def parse_html(html):
    result, stack, at, units = Formatted(), [], 0, 0
    while token := TOKEN.match(html, at):
        if not token[0].startswith("<"):
            text = _unescape(token[0], result.flaws)
            result.text += text
            units += utf16_length(text)
            at = token.end()
        elif token[0].startswith("</"):
            at = _end_tag(html, at, stack)
            _, entity = stack.pop()
            if entity and units > entity["offset"]:
                entity["length"] = units - entity["offset"]
                result.entities.append(entity)
        else:
            name = token[0][1:].lower()
            at, attributes = _start_tag(html, token, name, result.flaws)
            entity = _entity(name, attributes, stack, result.flaws)
            stack.append((name, entity and entity | {"offset": units}))
    if stack:
        raise Unparsable("Can't find end tag corresponding to start tag "
                         f'"{stack[-1][0]}"')
    result.entities.sort(key=lambda e: (e["offset"], -e["length"]))
    if len(result.entities) > ENTITIES_MAX:
        result.flaws.append(f"{len(result.entities)} entities")
        del result.entities[ENTITIES_MAX:]
    return result


def _where(html, at):
    return f"at byte offset {len(html[:at].encode())}"


def _unescape(text, flaws):
    def character(match):
        name = match[1]
        if name in NAMED:
            return NAMED[name]
        code = int(name[2:], 16) if name[1] == "x" else int(name[1:])
        if 0xd800 <= code <= 0xdfff:
            raise Unparsable("Text contains invalid Unicode characters "
                             "after decoding HTML entities")
        return chr(code)

    if bare := re.search("[&>]", re.sub(REFERENCE, "", text)):
        flaws.append(f"{bare[0]} is not escaped")
    return re.sub(REFERENCE, character, text)


def _start_tag(html, token, name, flaws):
    at = token.start()
    if token.end() < len(html) and name not in KINDS:
        raise Unparsable(f'Unsupported start tag "{name}" {_where(html, at)}')
    if not (tag := START_TAG.match(html, at)):
        raise Unparsable(f"Unclosed start tag {_where(html, at)}")
    attributes = {
        key: _unescape(value[1:-1] if value[:1] in "\"'" else value, flaws)
        for key, value in re.findall(ATTRIBUTE, tag[1])}
    if name == "span" and attributes.get("class") != "tg-spoiler":
        raise Unparsable(
            f'Tag "span" must have class "tg-spoiler" {_where(html, at)}')
    return tag.end(), attributes


def _end_tag(html, at, stack):
    if not stack:
        raise Unparsable(f"Unexpected end tag {_where(html, at)}")
    if not (tag := END_TAG.match(html, at)):
        raise Unparsable(f"Unclosed end tag {_where(html, at)}")
    expected, found = stack[-1][0], tag[1].lower()
    if found not in ("", expected):
        raise Unparsable(f"Unmatched end tag {_where(html, at)}, expected "
                         f'"</{expected}>", found "</{found}>"')
    return tag.end()


def _entity(name, attributes, stack, flaws):
    """None for the code tag that only names the language of a pre."""
    kind, around = KINDS[name], [KINDS[outer] for outer, _ in stack]
    style = attributes.get("class", "")
    if (kind == "code" and around[-1:] == ["pre"]
            and style.startswith("language-")):
        stack[-1][1]["language"] = style.removeprefix("language-")
        return None
    for outer in around:
        if (outer in ("pre", "code")
                or (kind in ("pre", "code") and outer != "blockquote")
                or (kind in ("blockquote", "text_link")
                    and outer in (kind, "text_link"))):
            flaws.append(f"{kind} inside {outer}")
    if kind != "text_link":
        return {"type": kind}
    address = attributes.get("href", "")
    if not ADDRESS.match(address):
        flaws.append(f"the link to {address!r} is dropped")
    return {"type": kind, "url": address}
