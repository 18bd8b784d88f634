"""Keep the search index small, since every page downloads it."""

import json
import re
from pathlib import Path

REFERENCE = "library/api/"
ITEM = re.compile(r"<li>.*?</li>", re.DOTALL)


def drop_repeats(path: Path) -> None:
    """The reference repeats each inherited method and parameter. A search needs only the first."""
    index, seen, kept = json.loads(path.read_text("utf-8")), set(), []

    def unless_seen(text: str) -> str:
        is_new = text not in seen
        seen.add(text)
        return text * is_new

    for entry in index["docs"]:
        if entry["location"].startswith(REFERENCE):
            if not unless_seen(entry["title"] + entry["text"]):
                continue
            entry["text"] = ITEM.sub(lambda item: unless_seen(item[0]), entry["text"])
        kept.append(entry)
    path.write_text(json.dumps(index | {"docs": kept}, separators=(",", ":")), "utf-8")
