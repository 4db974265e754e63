"""Summing up a server's instructions, prompts, resources and app pages, and comparing two versions of them."""

from auditkit.analysis.diff import Change, Found
from auditkit.analysis.tokens import estimate
from auditkit.model.data import Object, as_dict, as_list, as_text, child, digest, sorted_json
from auditkit.model.surface import PARTS, Snapshot
from auditkit.model.text import code, codes, counted, listing
from auditkit.reading.pages import pages
from auditkit.reading.prompts_resources import NOUNS, Entry, entries

_PASSING = {"arguments", "size", "annotations"}  # the last two change with a resource's content
PLURALS = {part: f"{noun}s" for part, noun in NOUNS.items()} | {"pages": "app pages"}


def offered(snapshot: Snapshot) -> Object:
    """Each part that is known in full. A saved list says nothing of a part that it does not hold."""
    live, unknown = snapshot.transport != "file", {*snapshot.not_pulled, *snapshot.parts_cut}
    unknown |= {"resourceTemplates"} if "resources" in snapshot.not_pulled else set()
    facts = {
        page.address: {"digest": digest(page.html), "type": page.type, "permissions": page.permissions} | page.policy
        for page in pages(snapshot)
    }
    stated = {"instructions": snapshot.instructions, **{part: snapshot.parts.get(part, []) for part in PARTS}}
    return {
        key: value
        for key, value in (stated | {"pages": facts}).items()
        if key not in unknown and (live or value or key in snapshot.parts)
    }


def summary(snapshot: Snapshot) -> str:
    """One sentence on these parts, or nothing for a saved list that holds none."""
    tokens = estimate(snapshot.instructions)
    said = [f"instructions (about {counted(tokens, 'token')})"] if snapshot.instructions else []
    said += [counted(len(snapshot.parts[part]), noun) for part, noun in NOUNS.items() if snapshot.parts.get(part)]
    if read := pages(snapshot):
        permissions = codes(sorted(name for page in read for name in page.permissions))
        size = f"{max(sum(page.size for page in read) // 1000, 1):,} kB"
        asking = f", asking for {permissions}" if permissions else ""
        said.append(f"{counted(len(read), 'app page')} ({size}{asking})")
    if said:
        return f"{code(snapshot.surface)} has {listing(said)}."
    is_known = snapshot.transport != "file" and not (gaps(snapshot) or snapshot.pages)
    return f"{code(snapshot.surface)} has no instructions, prompts, resources or app pages." if is_known else ""


def gaps(snapshot: Snapshot) -> list[str]:
    """A sentence on each of these parts that was not checked, or not in full."""
    name = code(snapshot.surface)
    said = [f"The {PLURALS.get(key, key)} of {name} were cut short: {why}." for key, why in snapshot.parts_cut.items()]
    if lacking := listing(PLURALS[part] for part in snapshot.not_pulled if part not in snapshot.parts_cut):
        advice = "Audit the live server" if snapshot.transport == "file" else "Pull again"
        said.append(f"The {lacking} of {name} were not pulled. {advice} to check them.")
    return said


def _argument_changes(old: Entry, new: Entry) -> Found:
    before, after = ({as_text(a.get("name")): (at, a) for at, a in entry.arguments} for entry in (old, new))
    for name in sorted(before.keys() | after.keys()):
        label = f"{code(name)} of the prompt {code(new.key)}"
        if name not in after:
            yield before[name][0], "argument-removed", True, f"{label} is gone"
            continue
        (pointer, now), was = after[name], before.get(name, ("", {}))[1]
        needed = now.get("required") is True
        if name not in before:
            yield pointer, "argument-added", needed, f"{label} is new and required" if needed else f"{label} is new"
        elif needed != (was.get("required") is True):
            yield pointer, "required", needed, f"{label} is now {'required' if needed else 'optional'}"
        if was and was.get("description") != now.get("description"):
            yield f"{pointer}/description", "description", False, f"{label} is reworded"


def _entry_changes(part: str, old: Object, new: Object) -> Found:
    before, after = ({entry.key: entry for entry in entries(part, side[part])} for side in (old, new))
    kind = NOUNS[part].split()[-1]
    for key in sorted(before.keys() | after.keys()):
        label = f"the {NOUNS[part]} {code(key)}"
        if key not in after:
            yield before[key].pointer, f"{kind}-removed", True, f"{label} is gone"
        elif key not in before:
            yield after[key].pointer, f"{kind}-added", False, f"{label} is new"
        else:
            was, now = before[key].raw, after[key].raw
            for name in sorted((was.keys() | now.keys()) - _PASSING):
                if sorted_json(was.get(name)) != sorted_json(now.get(name)):
                    what = "description" if name in ("title", "description") else "metadata"
                    yield child(after[key].pointer, name), what, False, f"changed in {label}"
            yield from _argument_changes(before[key], after[key])


def _page_changes(old: Object, new: Object) -> Found:
    for address in sorted(old.keys() | new.keys()):
        pointer, was, now = child("/pages", address), as_dict(old.get(address)), as_dict(new.get(address))
        label = f"the page {code(address)}"
        if not (was and now):
            yield pointer, f"page-{'added' if now else 'removed'}", False, f"{label} is {'new' if now else 'gone'}"
            continue
        for key in sorted(key for key in was.keys() | now.keys() if was.get(key) != now.get(key)):
            if gained := [value for value in as_list(now.get(key)) if value not in as_list(was.get(key))]:
                yield pointer, "page-widened", False, f"{code(key)} of {label} gains {codes(gained)}"
            else:
                yield pointer, "page", False, f"{'the HTML' if key == 'digest' else code(key)} of {label} has changed"


def part_changes(old: Object, new: Object) -> list[Change]:
    """Between two statements from `offered`, in the parts that both know. Such a change has no tool."""
    both, found = old.keys() & new.keys(), list[tuple[str, str, bool, str]]()
    if "instructions" in both and old["instructions"] != new["instructions"]:
        how = "added" if not old["instructions"] else "reworded" if new["instructions"] else "removed"
        found.append(("/instructions", "description", False, how))
    found += [change for part in PARTS if part in both for change in _entry_changes(part, old, new)]
    if "pages" in both:
        found += _page_changes(as_dict(old["pages"]), as_dict(new["pages"]))
    return [Change("", *change) for change in found]
