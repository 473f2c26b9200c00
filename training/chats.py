"""A character card and SillyTavern's chat logs, as exchanges to train on."""

import base64
import json
import re
import zipfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

USER = "User"

type Exchange = tuple[str, str]


class UnusableFileError(Exception):
    """It names the file and the cause."""


@dataclass(frozen=True)
class Card:
    name: str
    # The greetings and the example dialogue. A greeting answers "Hello!".
    chats: list[list[Exchange]]


def expanded(text: str, name: str) -> str:
    known = {"char": name, "user": USER}
    return re.sub(r"\{\{(char|user)\}\}", lambda macro: known[macro[1].lower()], text, flags=re.IGNORECASE).strip()


def paired(lines: list[tuple[bool, str]]) -> list[Exchange]:
    """`lines` says of each whether it is the user's. What the character says unasked answers "Hello!"."""
    exchanges: list[Exchange] = []
    said: list[str] = []
    for is_user, text in lines:
        if is_user:
            said.append(text)
        elif text and (said or not exchanges):
            exchanges.append(("\n".join(said) or "Hello!", text))
            said = []
    return exchanges


def card_json(path: Path) -> Any:  # noqa: ANN401
    content = path.read_bytes()
    if content.startswith(b"\x89PNG"):
        chunks = dict(re.findall(rb"tEXt(ccv3|chara)\x00([A-Za-z0-9+/]*=?=?)", content))
        # The chunk's checksum may look like more of the text, so only the first value is read.
        text = chunks.get(b"ccv3") or chunks.get(b"chara", b"")
        decoded = base64.b64decode(text[: len(text) // 4 * 4]).decode(errors="replace")
        return json.JSONDecoder().raw_decode(decoded)[0]
    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            content = archive.read(min((name for name in archive.namelist() if name.endswith("card.json")), key=len))
    return json.loads(content)


def read_card(path: Path) -> Card:
    try:
        whole = card_json(path)
        data = whole.get("data", whole)
        name = (data.get("nickname") or data["name"]).strip()
    except (OSError, ValueError, KeyError, AttributeError) as error:
        message = f"{path} is no JSON, PNG or CHARX character card with a name ({error})"
        raise UnusableFileError(message) from error
    greetings = [data.get("first_mes") or "", *(data.get("alternate_greetings") or [])]
    chats = [paired([(False, expanded(greeting, name))]) for greeting in greetings]
    for block in re.split("<start>", expanded(data.get("mes_example") or "", name), flags=re.IGNORECASE):
        _, *parts = re.split(rf"^({USER}|{re.escape(name)}):", block, flags=re.MULTILINE)
        chats.append(paired([(who == USER, text.strip()) for who, text in zip(parts[::2], parts[1::2], strict=True)]))
    return Card(name, [chat for chat in chats if chat])


def read_log(path: Path, name: str) -> list[Exchange]:
    """In a group's log, only the lines under `name` are the character's."""
    try:
        content = path.read_bytes()
        lines = [json.loads(line) for line in content.decode(json.detect_encoding(content)).split("\n") if line.strip()]
        messages = [line for line in lines if isinstance(line.get("mes"), str) and not line.get("is_system")]
    except (OSError, ValueError, AttributeError) as error:
        message = f"{path} is no SillyTavern chat log ({error})"
        raise UnusableFileError(message) from error
    is_group = len({line.get("name") for line in messages if not line.get("is_user")}) > 1
    exchanges = paired(
        [
            (bool(line.get("is_user")) or (is_group and line.get("name") != name), expanded(line["mes"], name))
            for line in messages
        ]
    )
    if not exchanges:
        message = f"{path} has no reply by {name}"
        raise UnusableFileError(message)
    return exchanges
